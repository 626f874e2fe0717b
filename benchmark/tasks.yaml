# Each document in protocols/benchmark, and its clarification. The steps are applied in order, each as
# `vtharness revise STUDY subject text`, and the products are scored after the last.

heparins-medical.md:
  - {subject: arm1, text: "Enoxaparin: enoxaparin is ordered"}
  - {subject: arm2, text: "Heparin: heparin is ordered"}
  - {subject: time_zero, text: "The first order for either drug."}
heparins-arthroplasty.md:
  - {subject: time_zero, text: "The first dose of any study drug, between 1 January 2013 and 31 December 2019."}
heparins-cancer.txt:
  - {subject: arm1, text: "LMWH: any low molecular weight heparin, administered"}
  - {subject: arm2, text: "UFH: unfractionated heparin, administered"}
antibiotics-pneumonia.md:
  - {subject: arm2, text: "Other beta-lactam: cefepime or meropenem given"}
antibiotics-kidney.txt:
  - subject: E1
    text: "A rise in creatinine of at least 44.2 umol/L within 48 hours, in the 7 days before time zero"
antibiotics-carbapenem.md:
  - {subject: time_zero, text: "48 hours after the first hospital admission."}
delirium-older-adults.md:
  - {subject: arm1, text: "Haloperidol: haloperidol prescribed"}
  - {subject: arm2, text: "Olanzapine: olanzapine prescribed"}
  - {subject: arm3, text: "Quetiapine: quetiapine prescribed"}
delirium-ward.md:
  - {subject: arm2, text: "Atypical: any atypical antipsychotic, given"}
delirium-opioids.txt:
  - {subject: I1, text: "An opioid ordered in the week before time zero"}

ulcer-landmark.md:
  - {subject: time_zero, text: "48 hours after the first ICU admission."}
ulcer-omeprazole.md:
  - {subject: arm1, text: "Omeprazole: omeprazole or esomeprazole administered"}
ulcer-ventilated.txt:
  - {subject: time_zero, text: "The first dose of either treatment."}
shock-septic.md:
  - {subject: time_zero, text: "24 hours after the first ICU admission."}
shock-organ-failure.md:
  - subject: I2
    text: >-
      At least 2 of the following in the 48 hours before time zero: creatinine of at least 2 mg/dL;
      total bilirubin of at least 2 mg/dL; platelet count below 100,000/mm3
shock-lactate.md:
  - {subject: I1, text: "Most recent lactate of at least 2 mmol/L in the 24 hours before time zero"}

fibrillation-landmark.md:
  - {subject: time_zero, text: "The first dose of either drug."}
fibrillation-liver.md:
  - {subject: arm1, text: "Apixaban: apixaban prescribed"}
  - {subject: arm2, text: "Warfarin: warfarin prescribed"}
fibrillation-women.md:
  - {subject: arm1, text: "DOAC: any direct oral anticoagulant, received"}
diabetes-washout.md:
  - subject: time_zero
    text: "The first dose of either treatment after a 365-day washout, with 365 days of prior observation."
diabetes-second-line.md:
  - {subject: arm1, text: "Gliflozin: any SGLT2 inhibitor, given"}
  - {subject: arm2, text: "Gliptin: any DPP-4 inhibitor, given"}
  - {subject: arm3, text: "Sulfonylurea: any sulfonylurea, given"}
diabetes-infarction.txt:
  - {subject: arm1, text: "Gliptin: any DPP-4 inhibitor received"}
hypertension-washout.md:
  - {subject: time_zero, text: "The first exposure to either class, between 1 January 2013 and 31 December 2019."}
hypertension-men.txt:
  - {subject: E2, text: "An NSAID given on at least 2 different days in the 90 days before the index date"}
hypertension-monitoring.md:
  - subject: time_zero
    text: "The first dose of either treatment after a 180-day washout, with 365 days of prior observation."
