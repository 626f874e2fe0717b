# What a living patient of any age can have, ends included. These are no reference ranges: they are wide on purpose,
# because a true extreme that is dropped biases a study. They are model-labelled.
ranges:
  creatinine: {low: 0.01, high: 50, unit: "mg/dL"}
  urea nitrogen: {low: 0, high: 400, unit: "mg/dL"}
  eGFR: {low: 0, high: 400, unit: "mL/min/1.73m2"}
  creatinine clearance: {low: 0, high: 1000, unit: "mL/min"}
  sodium: {low: 80, high: 220, unit: "mEq/L"}
  potassium: {low: 0.5, high: 15, unit: "mEq/L"}
  chloride: {low: 40, high: 200, unit: "mEq/L"}
  bicarbonate: {low: 0, high: 80, unit: "mEq/L"}
  anion gap: {low: -30, high: 80, unit: "mEq/L"}
  glucose: {low: 0, high: 3000, unit: "mg/dL"}
  fasting glucose: {low: 0, high: 3000, unit: "mg/dL"}
  HbA1c: {low: 2, high: 30, unit: "%"}
  lactate: {low: 0, high: 50, unit: "mmol/L"}
  calcium: {low: 1, high: 35, unit: "mg/dL"}
  ionized calcium: {low: 0.1, high: 5, unit: "mmol/L"}
  magnesium: {low: 0, high: 30, unit: "mg/dL"}
  phosphate: {low: 0, high: 50, unit: "mg/dL"}
  uric acid: {low: 0, high: 80, unit: "mg/dL"}
  osmolality: {low: 150, high: 600, unit: "mOsm/kg"}
  albumin: {low: 0.1, high: 10, unit: "g/dL"}
  total protein: {low: 0.5, high: 20, unit: "g/dL"}
  ALT: {low: 0, high: 50000, unit: "U/L"}
  AST: {low: 0, high: 100000, unit: "U/L"}
  alkaline phosphatase: {low: 0, high: 20000, unit: "U/L"}
  GGT: {low: 0, high: 20000, unit: "U/L"}
  total bilirubin: {low: 0, high: 120, unit: "mg/dL"}
  direct bilirubin: {low: 0, high: 100, unit: "mg/dL"}
  ammonia: {low: 0, high: 10000, unit: "umol/L"}
  lipase: {low: 0, high: 200000, unit: "U/L"}
  amylase: {low: 0, high: 100000, unit: "U/L"}
  LDH: {low: 0, high: 200000, unit: "U/L"}
  creatine kinase: {low: 0, high: 3000000, unit: "U/L"}
  CK-MB: {low: 0, high: 10000, unit: "ng/mL"}
  troponin T: {low: 0, high: 1000, unit: "ng/mL"}
  troponin I: {low: 0, high: 5000, unit: "ng/mL"}
  BNP: {low: 0, high: 200000, unit: "pg/mL"}
  NT-proBNP: {low: 0, high: 1000000, unit: "pg/mL"}
  CRP: {low: 0, high: 1000, unit: "mg/L"}
  ESR: {low: 0, high: 250, unit: "mm/h"}
  procalcitonin: {low: 0, high: 5000, unit: "ng/mL"}
  TSH: {low: 0, high: 3000, unit: "mIU/L"}
  free T4: {low: 0, high: 50, unit: "ng/dL"}
  total cholesterol: {low: 5, high: 4000, unit: "mg/dL"}
  LDL cholesterol: {low: 0, high: 3000, unit: "mg/dL"}
  HDL cholesterol: {low: 0, high: 400, unit: "mg/dL"}
  triglycerides: {low: 0, high: 40000, unit: "mg/dL"}
  ferritin: {low: 0, high: 1000000, unit: "ng/mL"}
  urine albumin-creatinine ratio: {low: 0, high: 100000, unit: "mg/g"}
  hemoglobin: {low: 0.5, high: 30, unit: "g/dL"}
  hematocrit: {low: 2, high: 90, unit: "%"}
  MCV: {low: 30, high: 180, unit: "fL"}
  red cells: {low: 0.1, high: 12, unit: "10^12/L"}
  platelets: {low: 0, high: 10000, unit: "10^9/L"}
  white cells: {low: 0, high: 1500, unit: "10^9/L"}
  neutrophil count: {low: 0, high: 800, unit: "10^9/L"}
  lymphocyte count: {low: 0, high: 1500, unit: "10^9/L"}
  INR: {low: 0.3, high: 40}
  prothrombin time: {low: 4, high: 400, unit: "s"}
  PTT: {low: 8, high: 500, unit: "s"}
  fibrinogen: {low: 0, high: 3000, unit: "mg/dL"}
  pH: {low: 6, high: 8.2}
  pO2: {low: 0, high: 800, unit: "mmHg"}
  PaO2: {low: 5, high: 800, unit: "mmHg"}
  pCO2: {low: 3, high: 400, unit: "mmHg"}
  base excess: {low: -60, high: 60, unit: "mEq/L"}
  blood gas glucose: {low: 0, high: 3000, unit: "mg/dL"}
  blood gas potassium: {low: 0.5, high: 15, unit: "mEq/L"}
  blood gas sodium: {low: 80, high: 220, unit: "mEq/L"}
  blood gas hemoglobin: {low: 0.5, high: 30, unit: "g/dL"}
  blood gas creatinine: {low: 0.01, high: 50, unit: "mg/dL"}
  systolic blood pressure: {low: 0, high: 400, unit: "mmHg"}
  diastolic blood pressure: {low: 0, high: 350, unit: "mmHg"}
  mean arterial pressure: {low: 0, high: 370, unit: "mmHg"}
  heart rate: {low: 0, high: 400, unit: "/min"}
  respiratory rate: {low: 0, high: 200, unit: "/min"}
  oxygen saturation: {low: 0, high: 100, unit: "%"}
  body temperature: {low: 10, high: 47, unit: "°C"}
  body weight: {low: 0.2, high: 650, unit: "kg"}
  body height: {low: 20, high: 275, unit: "cm"}
  BMI: {low: 5, high: 250, unit: "kg/m2"}
  ejection fraction: {low: 1, high: 100, unit: "%"}
  QTc: {low: 150, high: 1000, unit: "ms"}
  CD4 count: {low: 0, high: 20000, unit: "/mm3"}
  PSA: {low: 0, high: 100000, unit: "ng/mL"}
  FiO2: {low: 15, high: 100, unit: "%"}
  PaO2/FiO2: {low: 5, high: 1000, unit: "mmHg"}
  PEEP: {low: 0, high: 60, unit: "cmH2O"}
  central venous pressure: {low: -20, high: 80, unit: "mmHg"}
