# Patient classes, as sources name them. Only mapping reads this file. It is model-labelled.
classes:
  inpatient: [in patient, IP, IMP, INP, inpt, I, acute inpatient, inpatient acute, hospitalization, hospitalisation, hospital admission, admitted, elective admission, emergency admission, urgent admission]
  outpatient: [out patient, OP, O, outpt, OUTP, AMB, ambulatory, clinic, office, wellness, well child, check up, primary care]
  emergency: [E, ED, ER, EMER, emergency room, emergency department, emergency dept, A&E, accident and emergency]
  observation: [OBS, OBSENC, observation admit, EU observation, ambulatory observation, direct observation, outpatient observation]
  day case: [SS, short stay, day surgery, same day surgery, ambulatory surgery, outpatient surgery, daycase]
  urgent care: [urgentcare, walk in]
  virtual: [VR, telehealth, telemedicine, telephone, video, phone, e visit]
  home: [HH, home health, home care]
  nursing facility: [SNF, skilled nursing, skilled nursing facility, nursing home]
  hospice: []
doubtful:
  urgent: [inpatient, urgent care]
  elective: [inpatient, day case, outpatient]
  acute: [inpatient, emergency]
  ob: [observation, inpatient]
filler: [visit, encounter, patient, class, stay, care, status, hospital, type, procedure]
