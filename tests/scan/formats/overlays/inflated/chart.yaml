apiVersion: builtin
kind: HelmChartInflationGenerator
metadata: {name: generator}
name: inflated
repo: https://i.invalid
version: 1.0.0 «inflated@https://i.invalid»
