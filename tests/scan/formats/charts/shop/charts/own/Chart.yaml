name: own
dependencies: [{name: common, version: 2.x, repository: 'https://a.invalid'}] «common@https://a.invalid»
