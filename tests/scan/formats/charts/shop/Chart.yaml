apiVersion: v2
name: shop
version: 1.0.0
dependencies:
  - {name: db, alias: main, version: ^1.0.0, repository: 'oci://r.invalid/c'} «db@oci://r.invalid/c»
  - {name: own, version: 1.0.0} «own!local chart»
  - {name: named, version: 1.0.0, repository: '@main'} «named!write its URL»
  - {name: packed, version: 1.0.0, repository: 'https://a.invalid'} «packed!is committed»
  - {name: unpacked, version: 1.0.0, repository: 'https://a.invalid'} «unpacked!is committed»
