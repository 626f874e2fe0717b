# The subjects of the filler tables, each with its columns. columns.yaml knows a column by its name or its last word.
departments:
  radiology:
    prefix: rd
    patient_records:
      imaging order: modality, body site, priority, requested time, requested by, indication text
      imaging study: accession number, modality, start time, image count, performed by
      imaging report: accession number, finding, impression text, signed time, signed by, critical flag
      contrast screening: screened time, allergy flag, contrast volume, screened by
      radiation exposure: modality, dose value, fluoroscopy minutes
    other_records:
      scanner: model name, modality, building, installed date
      imaging protocol: protocol name, modality, body site, slot minutes
  scheduling:
    prefix: sc
    patient_records:
      appointment: booked time, slot time, specialty, status, length minutes, booked by
      waiting list entry: listed date, specialty, priority, wait days
      reminder: channel, sent time, confirmed flag
      missed visit: slot time, reason code, rebooked flag
      referral: received date, specialty, priority, decision, reason text
    other_records:
      clinic template: clinic name, specialty, slot count, effective date
      room booking: room code, building, start time, length minutes
  billing:
    prefix: bl
    patient_records:
      invoice: invoice number, issued date, billed amount, payer class, status
      payment: received date, paid amount, payer class, posted by
      adjustment: posted date, adjusted amount, reason code, approved by
      denial: received date, reason code, denied amount, appealed flag
      estimate: quoted date, quoted amount, channel
    other_records:
      fee schedule: item code, item name, price amount, effective date
      cost center: center name, building, budget amount
  nursing:
    prefix: nr
    patient_records:
      fall assessment: assessed time, risk score, assistance, assessed by
      skin assessment: assessed time, body site, risk score, wound flag
      pain assessment: assessed time, pain score, body site
      fluid balance: shift, charted time, intake volume, output volume
      care plan: goal text, start date, review date, status
      handover: shift, ward, summary text, written by
    other_records:
      staffing level: ward, shift, roster date, nurse count, aide count
  nutrition:
    prefix: nu
    patient_records:
      diet order: texture, start time, stop time, ordered by
      meal tray: meal, served time, eaten percent
      tube feed: formula name, start time, daily volume
      malnutrition screen: screened date, risk score, body weight
    other_records:
      menu item: item name, meal, texture, sodium value, cost amount
      kitchen check: checked time, temperature value, passed flag
  registration:
    prefix: rg
    patient_records:
      next of kin: contact name, relationship, phone number, primary flag
      interpreter request: language, requested time, length minutes
      consent form: form code, signed date, witnessed by, withdrawn flag
      belongings list: listed time, item count, safe flag
      advance directive: filed date, document code, proxy name
    other_records:
      postal area: area code, town name, distance value
      registration desk: desk name, building, active flag
  pharmacy operations:
    prefix: rx
    patient_records:
      cabinet withdrawal: drug name, cabinet code, withdrawn time, withdrawn quantity, override flag
      pharmacist review: drug name, reviewed time, decision, reviewed by
      home medication: drug name, route, frequency, reported date
      interaction alert: drug name, fired time, severity, overridden flag
      medication return: drug name, returned time, returned quantity
    other_records:
      drug stock: drug name, lot number, stock quantity, expiry date
      drug recall: drug name, lot number, notice date
      compounding batch: drug name, mixed time, batch volume, checked by
  laboratory operations:
    prefix: lb
    patient_records:
      phlebotomy round: ward, drawn time, attempt count, drawn by
      rejected sample: specimen type, rejected time, reason code
      critical call: test name, called time, called by, readback flag
      sendout: test name, shipped date, courier name, turnaround days
    other_records:
      control run: test name, run time, measured value, target value, passed flag
      analyzer: model name, serial number, building, serviced date
      reagent lot: test name, lot number, opened date, expiry date
      calibration: test name, run time, slope value, performed by
  microbiology:
    prefix: mb
    patient_records:
      culture: specimen type, collected time, organism, final flag
      susceptibility: organism, agent code, inhibitory value
      gram stain: specimen type, read time, finding, read by
      viral panel: collected time, target code, detected flag
    other_records:
      antibiogram: organism, agent code, susceptible percent, report date
      incubator: unit name, temperature value, checked time
  blood bank:
    prefix: bb
    patient_records:
      type and screen: blood group, tested time, antibody flag
      crossmatch: unit number, tested time, compatible flag
      transfusion: component, unit number, start time, infused volume
      transfusion reaction: component, onset time, severity, workup text
    other_records:
      blood unit: unit number, component, blood group, expiry date
      donor drive: site name, held date, donor count
  operating rooms:
    prefix: su
    patient_records:
      case booking: specialty, side, booked date, planned minutes, priority
      safety checklist: completed time, complete flag, led by
      implant: device name, serial number, body site, side
      sponge tally: opening count, closing count, counted by
      recovery stay: arrival time, stay minutes, nausea score
    other_records:
      theater: room name, building, laminar flag
      preference card: specialty, tray code, item count, revised date
  anesthesia:
    prefix: an
    patient_records:
      preoperative review: reviewed date, airway score, reviewed by
      airway record: placed time, attempt count, device code
      nerve block: body site, side, placed time, injected volume
      anesthetic event: event time, event code, remark text
    other_records:
      machine check: machine number, checked time, passed flag
      gas cylinder: serial number, fill percent, delivered date
  emergency department:
    prefix: ed
    patient_records:
      triage: triaged time, acuity score, complaint text, triaged by
      ambulance handoff: vehicle, arrival time, offload minutes
      trauma activation: paged time, severity, team count
      walkout: noticed time, waited minutes, called flag
    other_records:
      diversion: start time, length minutes, reason code
      crowding snapshot: taken time, waiting count, boarding count
  critical care operations:
    prefix: cc
    patient_records:
      bed request: requested time, priority, decision, requested by
      rapid response: called time, ward, reason code, response minutes
      sedation check: checked time, sedation score, delirium flag
      line day: body site, checked date, needed flag
      family meeting: held time, relationship, summary text
    other_records:
      icu census: census date, occupied count, ventilated count
      monitor alarm: bed code, raised time, priority, silenced flag
  cardiology:
    prefix: cv
    patient_records:
      electrocardiogram: recorded time, rate value, finding, read by
      echo study: performed time, finding, conclusion text
      stress study: performed date, exercise minutes, finding
      pacemaker check: checked date, battery percent, episode count
      holter recording: start time, worn days, finding
    other_records:
      catheter stock: item name, stock quantity, expiry date
  respiratory therapy:
    prefix: rt
    patient_records:
      ventilator check: checked time, mode code, oxygen percent, tidal volume
      spirometry: performed date, predicted percent, finding
      weaning trial: start time, length minutes, passed flag
      sleep study: study date, apnea count, severity
    other_records:
      ventilator: serial number, model name, serviced date
      oxygen outlet: ward, tested date, pressure value
  rehabilitation:
    prefix: rh
    patient_records:
      therapy visit: start time, length minutes, assistance, treated by
      mobility goal: goal text, target date, met flag
      swallow screen: screened time, texture, passed flag
      walking aid: item name, issued date, returned flag
    other_records:
      gym slot: start time, place count, building
      exercise sheet: sheet name, body site, language
  oncology:
    prefix: on
    patient_records:
      tumor board: held date, body site, advice text
      staging form: staged date, stage code, staged by
      infusion chair: seated time, chair minutes, chair code
      radiation fraction: delivered time, body site, dose value
      survivorship plan: written date, frequency, written by
    other_records:
      regimen: regimen name, cycle days, cycle count
  pathology:
    prefix: ap
    patient_records:
      tissue case: case number, body site, received time, priority
      frozen section: called time, finding, read by
      cytology: specimen type, screened date, finding
      slide: case number, stain code, cut date
    other_records:
      block archive: shelf code, block count, disposal date
      stain: stain name, cost amount, active flag
  renal unit:
    prefix: rn
    patient_records:
      access check: body site, checked date, flow value
      transplant workup: opened date, status, coordinated by
      kidney class: attended date, language, relationship
    other_records:
      water test: sampled time, chlorine value, passed flag
      dialysis machine: serial number, disinfected time, running minutes
  endoscopy:
    prefix: en
    patient_records:
      bowel preparation: instructed date, quality score, channel
      polyp: body site, size value, retrieved flag
      surveillance recall: due date, interval days, status
    other_records:
      scope: serial number, model name, use count
      scope wash: serial number, washed time, washed by, passed flag
  infection control:
    prefix: ic
    patient_records:
      isolation: organism, start time, stop time, ward
      contact trace: exposed date, ward, notified flag
      notifiable report: organism, sent date, sent by
      vaccination: vaccine code, given date, lot number, side
    other_records:
      hand hygiene round: ward, observed date, compliant percent
      outbreak: organism, declared date, case count
  behavioral health:
    prefix: bh
    patient_records:
      mood screen: screened date, mood score, screened by
      safety watch: start time, length minutes, ward
      counseling visit: held time, length minutes, channel
      tobacco screen: asked date, smoker flag, advised flag
    other_records:
      support group: group name, frequency, place count
  case management:
    prefix: cm
    patient_records:
      discharge plan: destination, expected date, barrier text, planned by
      utilization review: reviewed date, decision, approved days
      placement request: destination, sent time, decision
      followup call: called time, reached flag, called by
      social need: need code, noted date, resolved flag
    other_records:
      partner facility: facility name, bed count, phone number
  home care:
    prefix: hc
    patient_records:
      home visit: visit time, travel minutes, visited by
      equipment loan: item name, loaned date, returned flag
      remote reading: sent time, device code, reading value
      hospice referral: referred date, decision, relationship
    other_records:
      territory: territory name, nurse count
      fleet car: plate number, mileage value, serviced date
  health records:
    prefix: hm
    patient_records:
      chart deficiency: document code, due date, owed by, resolved flag
      record release: requested date, recipient name, page count
      scanned document: document code, scanned time, page count
      coding query: raised date, question text, raised by, status
      dictation: dictated time, length minutes, dictated by
    other_records:
      retention rule: document code, retention days
  insurance:
    prefix: in
    patient_records:
      policy: member number, payer class, start date, end date
      authorization: requested date, decision, reference number
      benefit check: checked time, active flag, copay amount
      charity application: filed date, decision, discount percent
    other_records:
      payer: payer name, payer class, phone number
      payer contract: payer name, start date, discount percent
  patient portal:
    prefix: pp
    patient_records:
      portal message: sent time, subject text, read flag
      portal login: login time, device code
      questionnaire: form code, submitted time, total score
      refill request: drug name, requested time, decision
      video visit: start time, length minutes, dropped flag
    other_records:
      leaflet: leaflet name, language, revised date
  quality and safety:
    prefix: qs
    patient_records:
      incident: occurred time, ward, severity, account text
      complaint: received date, channel, status, response days
      satisfaction survey: returned date, overall score, comment text
      mortality review: reviewed date, avoidable flag, reviewed by
      readmission risk: scored time, risk percent
    other_records:
      indicator: indicator name, period date, achieved percent, target percent
      inspection: agency name, visit date, citation count
  research office:
    prefix: rs
    patient_records:
      study screening: study number, screened date, decision
      biobank sample: specimen type, stored date, freezer code
      stipend: paid date, paid amount
    other_records:
      ethics submission: study number, filed date, decision
      grant: sponsor name, awarded amount, end date
      freezer: freezer code, temperature value, checked time
  bed management:
    prefix: bd
    patient_records:
      porter job: requested time, ward, wait minutes, carried by
      transfer inquiry: received time, hospital name, decision
      outbound transport: vehicle, destination, departure time
    other_records:
      bed: bed code, ward, isolation flag
      bed cleaning: bed code, start time, length minutes
      midnight census: ward, census date, occupied count
  supply chain:
    prefix: mm
    other_records:
      supplier: supplier name, phone number, terms days
      purchase order: order number, raised date, total amount, approved by
      goods receipt: order number, received date, received quantity
      stock item: item name, stock quantity, unit amount
      stock take: ward, counted date, variance percent
      linen delivery: ward, delivered time, load weight
      instrument tray: tray code, sterilized time, item count
  human resources:
    prefix: hr
    other_records:
      position: title name, specialty, vacant flag
      timesheet: shift, worked date, worked minutes, approved by
      leave request: start date, length days, decision
      credential: license number, specialty, expiry date
      course: course name, length minutes, mandatory flag
      call roster: specialty, shift, roster date, covered by
      payroll run: paid date, gross amount, employee count
  facilities:
    prefix: fm
    other_records:
      work order: building, raised time, priority, fault text
      asset: asset number, model name, purchase amount, purchase date
      generator test: building, tested time, load percent
      fire drill: building, held date, evacuation minutes
      parking permit: permit number, expiry date
      waste pickup: building, collected date, load weight
      meter reading: building, read date, meter value
  finance:
    prefix: gl
    other_records:
      ledger account: account number, account name, active flag
      journal: posted date, debit amount, credit amount, posted by
      budget line: account number, period date, planned amount
      bank deposit: deposit date, deposit amount
      depreciation: asset number, period date, charged amount
      donation: received date, gift amount, fund name
  information systems:
    prefix: it
    patient_records:
      chart access: accessed time, action, accessed by
      interface message: received time, message code, rejected flag
    other_records:
      user role: role name, member count
      service ticket: opened time, priority, status, problem text
      downtime: system name, start time, length minutes
      load job: job name, start time, run minutes, failed flag
      report definition: report name, frequency, owned by
  maternity:
    prefix: ob
    patient_records:
      prenatal class: attended date, language
      lactation visit: visit time, length minutes, seen by
      birth plan: written date, preference text
    other_records:
      delivery room: room name, pool flag
      milk bank batch: batch number, pasteurized date, batch volume
  eye and ear clinics:
    prefix: ey
    patient_records:
      vision test: tested date, side, acuity value
      retinal photo: taken date, side, finding
      audiogram: tested date, side, threshold value
      hearing aid: fitted date, side, serial number
    other_records:
      lens stock: power value, stock quantity
  wound care:
    prefix: wc
    patient_records:
      wound: body site, side, noted date, area value
      dressing change: changed time, product name, changed by
      stoma review: reviewed date, finding
      foot check: checked date, side, risk score
    other_records:
      mattress: asset number, ward, rented flag
  spiritual care and volunteers:
    prefix: sv
    patient_records:
      chaplain visit: visit time, length minutes, visited by
      visitor pass: issued time, relationship
      bereavement letter: sent date, relationship
    other_records:
      volunteer shift: shift, worked date, ward
      gift shop sale: sold time, sale amount
