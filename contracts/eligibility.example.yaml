criteria:
- supplies: []
  persons:
  - people
  periods: []
  choices:
  - topic: if unknown
    value: fail
    origin: default
  id: I1
  text: Aged 40 or older
  unlinked_by_time: false
  rule:
    kind: compare
    value:
      kind: age
    test:
    - lower:
        value: 40.0
        inclusive: true
  if_unknown: fail
- supplies:
  - concept:
      domain: measurement
      name: eGFR
      codes: []
    records: []
    feeds:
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
    scale:
      unit: mL/min/1.73m2
      factors:
        mL/min/1.73m2: 1.0
  persons:
  - people
  periods: []
  choices:
  - topic: if unknown
    value: fail
    origin: default
  id: I2
  text: Most recent eGFR of at least 30 mL/min/1.73 m2 in the 48 hours before time zero
  unlinked_by_time: false
  rule:
    kind: compare
    value:
      events:
        concepts:
        - domain: measurement
          name: eGFR
          codes: []
        records: []
        window:
          start:
            anchor: time_zero
            offset:
              amount: -48
              unit: hours
            inclusive: true
          end:
            anchor: time_zero
            inclusive: false
      kind: summary
      statistic: most_recent
    test:
    - lower:
        value: 30.0
        inclusive: true
        unit: mL/min/1.73m2
  if_unknown: fail
- supplies:
  - concept:
      domain: measurement
      name: platelets
      codes: []
    records: []
    feeds:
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
    scale:
      unit: 10^9/L
      factors:
        10^9/L: 1.0
  persons: []
  periods: []
  choices:
  - topic: if unknown
    value: pass
    origin: default
  id: E1
  text: Any platelet count below 100 x 10^9/L in the 48 hours before time zero
  unlinked_by_time: false
  rule:
    events:
      concepts:
      - domain: measurement
        name: platelets
        codes: []
      records: []
      window:
        start:
          anchor: time_zero
          offset:
            amount: -48
            unit: hours
          inclusive: true
        end:
          anchor: time_zero
          inclusive: false
    kind: results
    quantifier: any
    test:
    - upper:
        value: 100.0
        inclusive: false
        unit: 10^9/L
  if_unknown: pass
- supplies:
  - concept:
      domain: drug
      name: warfarin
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
          - Warfarin 5 mg tablet
  persons: []
  periods: []
  choices:
  - topic: record
    value: given
    origin: default
  id: E2
  text: Warfarin in the 30 days before time zero
  unlinked_by_time: false
  rule:
    events:
      concepts:
      - domain: drug
        name: warfarin
        codes: []
      records:
      - given
      window:
        start:
          anchor: time_zero
          offset:
            amount: -30
            unit: days
          inclusive: true
        end:
          anchor: time_zero
          inclusive: false
    kind: exists
  if_unknown: pass
- supplies:
  - concept:
      domain: diagnosis
      name: liver disease
      codes:
      - system: ICD10CM
        code: K70
        through: K77
    records: []
    feeds:
    - binding: problems
      selector:
        everything: false
        prefixes:
        - system: ICD10CM
          code: K70
          through: K77
        values: {}
  persons: []
  periods: []
  choices: []
  id: E3
  text: History of liver disease (ICD-10 K70-K77)
  unlinked_by_time: false
  rule:
    events:
      concepts:
      - domain: diagnosis
        name: liver disease
        codes:
        - system: ICD10CM
          code: K70
          through: K77
      records: []
      window:
        end:
          anchor: time_zero
          inclusive: false
    kind: exists
  if_unknown: pass
