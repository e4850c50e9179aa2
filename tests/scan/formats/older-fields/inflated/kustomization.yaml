helmChartInflationGenerator:
  - {chartName: queue, chartRepoUrl: 'https://a.invalid', chartVersion: 3.0.0} «queue@https://a.invalid»
