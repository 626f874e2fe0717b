title: Enoxaparin versus heparin for thromboprophylaxis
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
criteria:
- id: I1
  order: 1
  text: Aged 40 or older
  rule:
    kind: compare
    value:
      kind: age
    test:
    - lower:
        value: 40.0
        inclusive: true
- id: I2
  order: 2
  text: Most recent eGFR of at least 30 mL/min/1.73 m2 in the 48 hours before time zero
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
- id: E1
  order: 1
  text: Any platelet count below 100 x 10^9/L in the 48 hours before time zero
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
- id: E2
  order: 2
  text: Warfarin in the 30 days before time zero
  rule:
    events:
      concepts:
      - domain: drug
        name: warfarin
        codes: []
      records: []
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
- id: E3
  order: 3
  text: History of liver disease (ICD-10 K70-K77)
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
outcomes:
- horizon:
    amount: 90
    unit: days
  censoring: []
  id: O1
  text: Death from any cause within 90 days.
  rule:
    events:
      concepts:
      - domain: death
        name: death
        codes: []
      records: []
    kind: exists
  binary: false
analysis:
  text: 'Cox model with inverse probability of treatment weights. Covariates: age; sex; most recent creatinine in the 48 hours
    before time zero; history of diabetes (ICD-10 E11).'
  model: cox
  adjustment: weighting
  contrasts: []
  covariates:
  - name: age
    rule:
      kind: age
  - name: sex
    rule:
      kind: sex
      sex: female
  - name: most recent creatinine in the 48 hours before time zero
    rule:
      events:
        concepts:
        - domain: measurement
          name: creatinine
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
  - name: history of diabetes (ICD-10 E11)
    rule:
      events:
        concepts:
        - domain: diagnosis
          name: diabetes
          codes:
          - system: ICD10CM
            code: E11
        records: []
        window:
          end:
            anchor: time_zero
            inclusive: false
      kind: exists
  subgroups: []
  not_followed: []
set_aside: []
background: []
places:
  I1: Inclusion criteria
  I2: Inclusion criteria
  E1: Exclusion criteria
  E2: Exclusion criteria
  E3: Exclusion criteria
notes: {}
lists: []
