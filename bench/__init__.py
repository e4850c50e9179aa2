"""Benchmarks. docs/performance.md has their method and figures. All traffic stays on loopback."""
