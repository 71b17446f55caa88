kind: prepared
project: catalogue
document: ./context/catalogue.json
