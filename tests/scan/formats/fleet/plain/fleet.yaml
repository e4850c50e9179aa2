defaultNamespace: plain
