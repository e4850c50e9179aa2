dependencies: [{name: web, version: 2.0.0, repository: 'https://a.invalid'}] «web!does not match»
