mail: 9.0.0 # Beside the helmfile, where the template does not look.
