mail: 2.0.0 «mail@https://a.invalid»
