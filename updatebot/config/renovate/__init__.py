"""Turn a Renovate configuration into a policy that merges and ignores no more than it did."""
