outcomes:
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
  outcome:
    id: O1
    text: Death from any cause within 90 days.
    events:
      concepts:
      - domain: death
        name: death
        codes: []
      records: []
      window:
        start:
          anchor: time_zero
          inclusive: false
        end:
          anchor: time_zero
          offset:
            amount: 90
            unit: days
          inclusive: true
    horizon:
      amount: 90
      unit: days
analysis:
  text: ''
  model: cox
  adjustment: none
  ties: efron
  contrast: intention_to_treat
  covariates: []
choices:
- topic: model
  value: cox
  origin: default
- topic: ties
  value: efron
  origin: default
- topic: contrast
  value: intention_to_treat
  origin: default
- topic: adjustment
  value: none
  origin: default
