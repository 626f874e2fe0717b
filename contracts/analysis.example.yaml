outcomes:
- outcome:
    start:
      anchor: time_zero
      inclusive: false
    horizon:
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
        window:
          start:
            anchor: time_zero
            inclusive: true
      kind: exists
    binary: false
  found_by:
    supplies:
    - concept:
        domain: death
        name: death
        codes: []
      records: []
      feeds:
      - binding: deaths
        selector:
          everything: true
          prefixes: []
          values: {}
    persons: []
    periods: []
    choices: []
    id: O1
    text: Death from any cause within 90 days.
    unlinked_by_time: false
    rule:
      events:
        concepts:
        - domain: death
          name: death
          codes: []
        records: []
        window:
          start:
            anchor: time_zero
            inclusive: true
      kind: exists
    start:
      anchor: time_zero
      inclusive: false
  endings:
  - supplies:
    - concept:
        domain: death
        name: death
        codes: []
      records: []
      feeds:
      - binding: deaths
        selector:
          everything: true
          prefixes: []
          values: {}
    persons: []
    periods: []
    choices: []
    at: death
    arms: []
  choices:
  - topic: start of risk
    value: after time zero
    origin: default
  - topic: observation of deaths
    value: until the horizon
    origin: skill
primary_id: O1
covariates:
- supplies: []
  persons:
  - people
  periods: []
  choices: []
  id: C1
  text: age
  unlinked_by_time: false
  rule:
    kind: age
- supplies: []
  persons:
  - people
  periods: []
  choices: []
  id: C2
  text: sex
  unlinked_by_time: false
  rule:
    kind: sex
    sex: female
- supplies:
  - concept:
      domain: measurement
      name: creatinine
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
    scale:
      unit: mg/dL
      factors: {}
  persons: []
  periods: []
  choices: []
  id: C3
  text: most recent creatinine in the 48 hours before time zero
  unlinked_by_time: false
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
- supplies:
  - concept:
      domain: diagnosis
      name: diabetes
      codes:
      - system: ICD10CM
        code: E11
    records: []
    feeds:
    - binding: problems
      selector:
        everything: false
        prefixes:
        - system: ICD10CM
          code: E11
        values: {}
  persons: []
  periods: []
  choices: []
  id: C4
  text: history of diabetes (ICD-10 E11)
  unlinked_by_time: false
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
variants:
  primary:
    model: cox
    adjustment: weighting
    estimand: ate
    ties: efron
    contrast: intention_to_treat
    splines: false
    caliper: 0.2
    ratio: 1
    strata: 5
    missing: indicator
    death: competing
    folds: 10
    caliper_scale: logit
    calibrate: false
choices:
- topic: estimand
  value: ate
  origin: default
- topic: ties
  value: efron
  origin: default
- topic: contrast
  value: intention to treat
  origin: default
- topic: splines
  value: 'false'
  origin: default
- topic: missing
  value: indicator
  origin: default
- topic: death
  value: competing
  origin: default
