queue: 2.0.0 «queue@https://s.invalid in staging»
