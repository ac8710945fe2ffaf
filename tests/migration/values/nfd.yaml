provider: {name: dra}
engine:
  name: nfd
  params: {cleanup: false}
nfdNamespace: features
