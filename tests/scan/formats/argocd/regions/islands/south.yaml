version: 1.1.0 «edge@https://s.invalid in south»
