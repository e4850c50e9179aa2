"""Go templates, evaluated on traced text. Nothing is run: what needs the outside world comes out as unknown."""
