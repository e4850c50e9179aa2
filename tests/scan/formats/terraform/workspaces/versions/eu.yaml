cache: 5.0.0 «cache@https://a.invalid in eu»
unrelated: 5.0.0
