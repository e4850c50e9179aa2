apiVersion: v2
name: shop
version: 0.1.0
dependencies:
  - {name: db, version: ^1.0.0, repository: "http://127.0.0.1:1/stable"}
  - {name: queue, alias: jobs, version: 1.0.0, repository: "http://127.0.0.1:1/stable"}
