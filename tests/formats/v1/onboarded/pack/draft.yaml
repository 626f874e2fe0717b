source: /srv/example/hospital
answers:
  q3b3b4e7:
    question:
      id: q3b3b4e7
      about: stays
      topic: tables
      words: ''
      text: '`stays` has stays or visits, and nothing says of what kind.'
      options:
      - hospital admissions
      - ICU stays
      - ICU stays, which also stand for the admissions
      - outpatient visits
      - emergency visits
      - leave it out
      counts: {}
      counted: ''
      takes_note: false
      open_to_agents: false
    text: hospital admissions
    origin: answer
  qab2f643:
    question:
      id: qab2f643
      about: drug_chart
      topic: tables
      words: ''
      text: '`drug_chart` names drugs, and its name does not say whether they were ordered, given or dispensed.'
      options:
      - orders
      - doses given
      - dispensings
      - orders, which also stand for doses given
      - all three, which the site does not tell apart
      - leave it out
      counts: {}
      counted: ''
      takes_note: false
      open_to_agents: false
    text: doses given
    origin: answer
  qe0ad283:
    question:
      id: qe0ad283
      about: drug_chart.outcome
      topic: rows that count
      words: ''
      text: '`drug_chart.outcome` has the values given in about 130 rows and refused in 11 to 20 rows. Which rows count? An
        answer may also list the values that do, with commas between.'
      options:
      - leave out refused
      - count every row
      default: leave out refused
      counts: {}
      counted: ''
      takes_note: false
      open_to_agents: false
    text: leave out refused
    origin: default
decisions:
- question:
    id: q3b3b4e7
    about: stays
    topic: tables
    words: ''
    text: '`stays` has stays or visits, and nothing says of what kind.'
    options:
    - hospital admissions
    - ICU stays
    - ICU stays, which also stand for the admissions
    - outpatient visits
    - emergency visits
    - leave it out
    counts: {}
    counted: ''
    takes_note: false
    open_to_agents: false
  taken: hospital admissions
  kinds:
  - encounter
  values: []
- question:
    id: qab2f643
    about: drug_chart
    topic: tables
    words: ''
    text: '`drug_chart` names drugs, and its name does not say whether they were ordered, given or dispensed.'
    options:
    - orders
    - doses given
    - dispensings
    - orders, which also stand for doses given
    - all three, which the site does not tell apart
    - leave it out
    counts: {}
    counted: ''
    takes_note: false
    open_to_agents: false
  taken: doses given
  kinds:
  - drug
  values: []
- question:
    id: qe0ad283
    about: drug_chart.outcome
    topic: rows that count
    words: ''
    text: '`drug_chart.outcome` has the values given in about 130 rows and refused in 11 to 20 rows. Which rows count? An
      answer may also list the values that do, with commas between.'
    options:
    - leave out refused
    - count every row
    default: leave out refused
    counts: {}
    counted: ''
    takes_note: false
    open_to_agents: false
  taken: leave out refused
  kinds:
  - drug
  values:
  - given
  - refused
written:
  site-patients: 16f532b229a3953c1c7107fd
  site-encounters: 2e7674060c6f0cb0ea4fe62a
  site-deaths: 5d542c317e8d3d60bd91eda9
  site-medications: 525bbdaa27d29ab7c58b6eea
  site-diagnoses: 32f68b5a062a442c36b37589
  site-procedures: bda8ce1e27d54d4a4509741b
  site-measurements: 94e27d64783e3d77815a0d5e
