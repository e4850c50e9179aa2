apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
<<<<<<< ours
spec: {}
=======
spec: []
>>>>>>> theirs
