version: 1.0.0 «edge@https://s.invalid in north»
