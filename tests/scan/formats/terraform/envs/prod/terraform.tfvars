logs = "5.1.0" «logs@https://a.invalid»
