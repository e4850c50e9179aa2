helmfiles: [shop/helmfile.yaml.gotmpl]
