logs = "5.2.0" «logs@https://a.invalid in paris»
