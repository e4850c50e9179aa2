generators: [chart.yaml]
