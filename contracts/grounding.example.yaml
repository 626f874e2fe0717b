packs:
- clinical
- demo-hospital
bindings:
  doses:
    kind: drug
    table: drug_chart
    steps:
    - where: outcome = 'given'
    fields:
      patient: person
      time: charted
      encounter: stay
      name: drug
    clock: timestamp
    timestamps: {}
    optional: []
    records:
    - given
    systems: []
    traits: {}
    caveats: []
    dates: {}
  orders:
    kind: drug
    table: drug_orders
    steps: []
    fields:
      patient: person
      time: charted
      encounter: stay
      name: drug
    clock: timestamp
    timestamps: {}
    optional: []
    records:
    - ordered
    systems: []
    traits: {}
    caveats: []
    dates: {}
  problems:
    kind: diagnosis
    table: problems
    steps: []
    fields:
      patient: person
      time: noted
      encounter: stay
      code: icd10
    clock: timestamp
    timestamps: {}
    optional: []
    records: []
    systems:
    - ICD10CM
    traits: {}
    caveats: []
    dates: {}
  labs:
    kind: measurement
    table: lab_results
    steps: []
    fields:
      patient: person
      time: charted
      encounter: stay
      code: test
      result: result
      unit: unit
    clock: timestamp
    timestamps: {}
    optional: []
    records: []
    systems:
    - local
    traits: {}
    caveats: []
    dates: {}
  stays:
    kind: encounter
    table: stays
    steps: []
    fields:
      patient: person
      time: arrived
      end: departed
      encounter: stay
    clock: timestamp
    timestamps: {}
    optional: []
    records: []
    systems: []
    traits: {}
    caveats: []
    dates: {}
  deaths:
    kind: death
    table: people
    steps:
    - where: died IS NOT NULL
    fields:
      patient: person
      time: died
    clock: date
    timestamps: {}
    optional: []
    records: []
    systems: []
    traits: {}
    caveats: []
    dates: {}
  people:
    kind: person
    table: people
    steps: []
    fields:
      patient: person
      birth_date: born
      sex: sex
    clock: timestamp
    timestamps: {}
    optional: []
    records: []
    systems: []
    traits: {}
    caveats: []
    dates: {}
concepts:
- concept:
    domain: drug
    name: enoxaparin
    codes: []
  candidates:
  - binding: doses
    selector:
      everything: false
      prefixes: []
      values:
        name:
        - Enoxaparin 40 mg
    found:
    - label: Enoxaparin 40 mg
      rows: 2243
      patients: 717
    passed_over: []
    suspect: []
    brand_only: []
    untimed_rows: 0
    rows_with_hours: 2241
    unusable_rows: 0
    numberless_rows: 0
    unlinked_rows: 0
    without_descendants: false
    vocabulary_domains: []
  notes: []
- concept:
    domain: drug
    name: heparin
    codes: []
  candidates:
  - binding: doses
    selector:
      everything: false
      prefixes: []
      values:
        name:
        - Heparin 5000 units
    found:
    - label: Heparin 5000 units
      rows: 2688
      patients: 824
    passed_over:
    - label: Heparin flush 10 units/mL
      rows: 1897
      patients: 640
    suspect: []
    brand_only: []
    untimed_rows: 0
    rows_with_hours: 2685
    unusable_rows: 0
    numberless_rows: 0
    unlinked_rows: 0
    without_descendants: false
    vocabulary_domains: []
  notes: []
- concept:
    domain: measurement
    name: eGFR
    codes: []
  scale:
    unit: mL/min/1.73m2
    factors:
      mL/min/1.73m2: 1.0
  candidates:
  - binding: labs
    selector:
      everything: false
      prefixes: []
      values:
        code:
        - CREA
    scale:
      unit: mg/dL
      factors:
        mg/dL: 1.0
        umol/L: 0.0113122171945701
      formula: ckd_epi_2021
    found:
    - label: CREA [mg/dL]
      rows: 5874
      patients: 1477
    - label: CREA [umol/L]
      rows: 2522
      patients: 1197
    passed_over: []
    suspect: []
    brand_only: []
    untimed_rows: 0
    rows_with_hours: 8392
    unusable_rows: 0
    numberless_rows: 0
    unlinked_rows: 0
    without_descendants: false
    vocabulary_domains: []
  notes: []
- concept:
    domain: measurement
    name: platelets
    codes: []
  scale:
    unit: 10^9/L
    factors:
      10^9/L: 1.0
  candidates:
  - binding: labs
    selector:
      everything: false
      prefixes: []
      values:
        code:
        - PLT
    scale:
      unit: 10^9/L
      factors:
        10^9/L: 1.0
    found:
    - label: PLT [10^9/L]
      rows: 10532
      patients: 1500
    passed_over: []
    suspect: []
    brand_only: []
    untimed_rows: 0
    rows_with_hours: 10526
    unusable_rows: 0
    numberless_rows: 0
    unlinked_rows: 0
    without_descendants: false
    vocabulary_domains: []
  notes: []
- concept:
    domain: drug
    name: warfarin
    codes: []
  candidates:
  - binding: doses
    selector:
      everything: false
      prefixes: []
      values:
        name:
        - Warfarin 5 mg tablet
    found:
    - label: Warfarin 5 mg tablet
      rows: 437
      patients: 165
    passed_over: []
    suspect: []
    brand_only: []
    untimed_rows: 0
    rows_with_hours: 437
    unusable_rows: 0
    numberless_rows: 0
    unlinked_rows: 0
    without_descendants: false
    vocabulary_domains: []
  - binding: orders
    selector:
      everything: false
      prefixes: []
      values:
        name:
        - Warfarin 5 mg tablet
    found:
    - label: Warfarin 5 mg tablet
      rows: 169
      patients: 166
    passed_over: []
    suspect: []
    brand_only: []
    untimed_rows: 0
    rows_with_hours: 169
    unusable_rows: 0
    numberless_rows: 0
    unlinked_rows: 0
    without_descendants: false
    vocabulary_domains: []
  notes: []
- concept:
    domain: diagnosis
    name: liver disease
    codes:
    - system: ICD10CM
      code: K70
      through: K77
  candidates:
  - binding: problems
    selector:
      everything: false
      prefixes:
      - system: ICD10CM
        code: K70
        through: K77
      values: {}
    found:
    - label: ICD10CM K76.0
      rows: 133
      patients: 129
    - label: ICD10CM K70.30
      rows: 96
      patients: 94
    passed_over: []
    suspect: []
    brand_only: []
    untimed_rows: 0
    rows_with_hours: 229
    unusable_rows: 0
    numberless_rows: 0
    unlinked_rows: 0
    without_descendants: false
    vocabulary_domains: []
  notes: []
- concept:
    domain: death
    name: death
    codes: []
  candidates:
  - binding: deaths
    selector:
      everything: true
      prefixes: []
      values: {}
    found:
    - label: all rows
      rows: 442
      patients: 442
    passed_over: []
    suspect: []
    brand_only: []
    untimed_rows: 0
    rows_with_hours: 0
    unusable_rows: 0
    numberless_rows: 0
    unlinked_rows: 0
    without_descendants: false
    vocabulary_domains: []
  notes: []
- concept:
    domain: measurement
    name: creatinine
    codes: []
  scale:
    unit: mg/dL
    factors:
      mg/dL: 1.0
      umol/L: 0.0113122171945701
  candidates:
  - binding: labs
    selector:
      everything: false
      prefixes: []
      values:
        code:
        - CREA
    scale:
      unit: mg/dL
      factors:
        mg/dL: 1.0
        umol/L: 0.0113122171945701
    found:
    - label: CREA [mg/dL]
      rows: 5874
      patients: 1477
    - label: CREA [umol/L]
      rows: 2522
      patients: 1197
    passed_over: []
    suspect: []
    brand_only: []
    untimed_rows: 0
    rows_with_hours: 8392
    unusable_rows: 0
    numberless_rows: 0
    unlinked_rows: 0
    without_descendants: false
    vocabulary_domains: []
  notes: []
- concept:
    domain: diagnosis
    name: diabetes
    codes:
    - system: ICD10CM
      code: E11
  candidates:
  - binding: problems
    selector:
      everything: false
      prefixes:
      - system: ICD10CM
        code: E11
      values: {}
    found:
    - label: ICD10CM E11.9
      rows: 643
      patients: 553
    passed_over: []
    suspect: []
    brand_only: []
    untimed_rows: 0
    rows_with_hours: 643
    unusable_rows: 0
    numberless_rows: 0
    unlinked_rows: 0
    without_descendants: false
    vocabulary_domains: []
  notes: []
- concept:
    domain: encounter
    name: hospital
    codes: []
  candidates:
  - binding: stays
    selector:
      everything: true
      prefixes: []
      values: {}
    found:
    - label: all rows
      rows: 2633
      patients: 1500
    passed_over: []
    suspect: []
    brand_only: []
    untimed_rows: 0
    rows_with_hours: 2633
    unusable_rows: 0
    numberless_rows: 0
    unlinked_rows: 0
    without_descendants: false
    vocabulary_domains: []
  notes: []
proposed: []
