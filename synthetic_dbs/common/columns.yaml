# How a filler column is filled and described. {number} is 0 to 996, and `time` is that of the row's contact.
by_last_word:
  time: {value: "time + to_minutes({number})", about: "The {words} of the {subject}, on the local clock."}
  date: {value: "CAST(time AS DATE) + CAST({number} % 30 AS INTEGER)", about: "The {words} of the {subject}."}
  by: {value: "1 + {number} % 40", about: "Staff number of the person by whom the {subject} was {rest}."}
  flag: {value: "{number} % 3 = 0", about: "Whether the {subject} is marked as {rest}."}
  count: {value: "{number} % 12", about: "The {words} for the {subject}."}
  minutes: {value: "5 + {number} % 180", about: "The {rest} of the {subject}, in minutes."}
  days: {value: "1 + {number} % 60", about: "The {rest} of the {subject}, in days."}
  score: {value: "{number} % 11", about: "The {words} of the {subject}, from 0 to 10."}
  percent: {value: "{number} % 101", about: "The {rest} of the {subject}, as a percentage."}
  amount: {value: "CAST({number} * 3.17 AS DECIMAL(9, 2))", about: "The {words} of the {subject}, in dollars."}
  volume: {value: "10 * (1 + {number} % 90)", about: "The {words} of the {subject}, in milliliters."}
  weight: {value: "({number} + 200) / 10", about: "The {words} recorded with the {subject}."}
  value: {value: "{number} / 10", about: "The {words} recorded with the {subject}."}
  quantity: {value: "1 + {number} % 200", about: "The {words} of the {subject}, in units of issue."}
  number: {value: "'{initial}' || (100000 + {number})", about: "The {words} of the {subject}, as issued."}
  code: {value: "'{initial}' || ({number} % 25)", about: "Local {words} of the {subject}."}
  name: {value: "'Sample {words} ' || ({number} % 50)", about: "The {words} of the {subject}."}
  text: {value: "'Synthetic {words} ' || {number}", about: "Free text: the {rest} of the {subject}."}
choices:
  status: [open, complete, pending, cancelled]
  new status: [open, complete, pending, cancelled]
  priority: [routine, urgent, stat]
  severity: [mild, moderate, severe]
  side: [left, right, both]
  body site: [chest, abdomen, head, arm, leg, spine]
  modality: [CT, MR, ultrasound, radiograph]
  ward: [3 North, 4 South, 5 East, Day Unit]
  building: [Main, East Pavilion, Annex]
  shift: [day, evening, night]
  channel: [phone, portal, letter, in person]
  language: [English, Spanish, Mandarin, Arabic]
  relationship: [spouse, child, parent, friend]
  payer class: [commercial, Medicare, Medicaid, self-pay]
  decision: [approved, denied, deferred]
  finding: [normal, abnormal, indeterminate]
  frequency: [daily, weekly, monthly]
  blood group: [O, A, B, AB]
  component: [red cells, plasma, platelets]
  specimen type: [blood, urine, swab, tissue]
  organism: [E. coli, S. aureus, K. pneumoniae, no growth]
  drug name: [heparin, insulin, vancomycin, furosemide, warfarin, aspirin]
  test name: [Creatinine, Glucose, Potassium, Hemoglobin, Platelets]
  route: [oral, intravenous, subcutaneous]
  meal: [breakfast, lunch, dinner]
  texture: [regular, soft, pureed]
  destination: [home, nursing facility, rehabilitation, other hospital]
  vehicle: [ambulance, van, helicopter]
  specialty: [medicine, surgery, cardiology, neurology]
  action: [insert, update, view, print]
  assistance: [independent, supervised, one person, two people]
