supplies:
- concept:
    domain: drug
    name: enoxaparin
    codes: []
  records:
  - given
  feeds:
  - binding: doses
    selector:
      everything: false
      prefixes: []
      values:
        name:
        - Enoxaparin 40 mg
- concept:
    domain: drug
    name: heparin
    codes: []
  records:
  - given
  feeds:
  - binding: doses
    selector:
      everything: false
      prefixes: []
      values:
        name:
        - Heparin 5000 units
persons: []
periods: []
choices:
- topic: patient
  value: drug_chart.person
  origin: skill
- topic: time
  value: drug_chart.charted
  origin: skill
arms:
- name: Enoxaparin
  text: 'Enoxaparin: a dose of enoxaparin is given'
  events:
    concepts:
    - domain: drug
      name: enoxaparin
      codes: []
    records:
    - given
- name: Heparin
  text: 'Heparin: a dose of heparin is given'
  events:
    concepts:
    - domain: drug
      name: heparin
      codes: []
    records:
    - given
time_zero:
  kind: first_use
  text: The first dose of either drug.
  tie: moment
clock: timestamp
traits: {}
