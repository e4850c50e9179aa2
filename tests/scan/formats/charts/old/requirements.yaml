dependencies: [{name: web, version: 1.0.0, repository: 'https://a.invalid'}] «web@https://a.invalid»
