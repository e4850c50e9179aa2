mail: false
web: 1.0.0 «web@https://a.invalid in dev,prod»
