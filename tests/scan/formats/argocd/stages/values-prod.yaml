queue: 1.0.0 «queue@https://s.invalid in prod»
