name: unpacked
dependencies: [{name: common, version: 2.x, repository: 'https://a.invalid'}] «common!vendored»
