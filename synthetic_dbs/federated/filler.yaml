tables: 250
link: {column: mrn, about: Medical record number.}
prefixed: true
abbreviations: {number: "no", time: at}
