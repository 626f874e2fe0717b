# What the words in the names of tables and columns, and in their comments, are signs of. The lists are model-labelled.
# A plural, and a word of six letters or more without its vowels (prsn, rslt), are understood without being listed.
names:
  id: id identifier key sk pk fk uid uuid guid no nr num nbr number ref mrn csn pid patid hadm seqno ide
  row: row line ln record rec uniq index idx
  person: patient pat pt person subject member client individual enrollee beneficiary bene mrn pid patid demographic
    demog people
  staff: staff employee provider practitioner physician doctor nurse caregiver clinician prescriber attending author
    surgeon user kin guarantor donor mother father
  dummy: test dummy fake fictitious
  sex: sex gender geschlecht geslacht sexe sexo sesso
  birth: birth born dob birthdate birthday yob geburtsdatum geboortedatum naissance nacimiento nascita
  age: age
  death: death died dead deceased dod dth allcause expire expired mortality decedent
  cause: cause predicted prediction risk notified notice
  year: year yr yob
  month: month mon
  day: day
  hour: hour hr
  minute: minute min
  second: second sec
  millisecond: millisecond ms
  time: time date adate datetime timestamp dt dttm dtm tm ts instant when dat at on
  duration: duration length los
  # Of another stay, or of the person's whole record.
  earlier: first previous prior
  share: per
  offset: offset elapsed since relative rel
  start: adate start started begin began bgn from in onset arrival arrived arrive arr admit admitted admission adm admsn
    admittance opened effective eff
  end: end ended ending stop stopped to until thru through out discharge discharged disch dischg dsch dschrg dc departure
    depart leaving left resolve resolved resolution abatement discontinue discontinued discon finish closed expiry exit term
    cease ceased separation
  admit: adate admit admitted admission adm admsn hadm hospitalization hospitalisation spell
  inpatient: inpatient inpt ip
  discharge: discharge discharged disch dischg dsch dschrg disposition dispo disp separation
  encounter: encounter enc visit stay admission hadm contact episode case spell csn hospitalization hospitalisation
    inpatient attendance
  hospital: hospital hosp hsp
  unit: unit ward careunit department dept
  icu: icu intensive critical
  emergency: emergency ed er
  outpatient: outpatient ambulatory clinic
  segment: transfer movement segment location loc adt bed
  period: enrollment enrolment enrol enroll enrl eligibility registration attribution attributed membership period
  clerical: store stored post posted recorded enter entered entry keyed saved revised revision verified coded update updated
    modified create created insert inserted import download upload load loaded etl edit edited comment void voided cancel
    cancelled canceled withdrawn scheduled sched due planned notified received signed registered extract refresh audit
    paid adjudicated processed submitted
  loaded: update updated modified insert inserted import download upload load loaded etl edit edited extract refresh
  revised: revised revision corrected amended
  reported: result resulted reported report issued released final
  taken: collect collected collection coll drawn draw specimen sample sampled taken measured observed
  happened: action performed administered given event occurred noted asserted made
  drug: drug medication med medicine rx pharmacy pharm pharma prescription prescribing prescribed formulary mar emar infusion
    product prod generic ingredient medadmin dispensing atc pyxis omnicell medrec
  given: administration administered admin admn given mar emar infusion input dose medadmin bcma
  administered: administered given
  ordered: order ordered ord prescription prescribing prescribed request requested rx authored issue
  dispensed: dispense dispensed dispensing dispensation fill refill pyxis omnicell
  exposure: exposure
  continuous: infusion continuous drip pump
  home: home history hx past prior reconciliation recon medrec preadmission previous
  diagnosis: diagnosis diagnoses diagnosed diag dgns dx condition problem prob disease morbidity
  procedure: procedure proc px operation surgery intervention intv pcs cpt hcpcs
  reason: reason rsn indication
  measurement: lab laboratory result observation obs measurement test analyte component vital assay chemistry
    chart charting flowsheet numeric
  aside: allergy allergies intolerance micro microbiology culture susceptibility sensitivity antibiogram stock inventory
    recall alert return review withdrawal cabinet compounding charge chrg billing bill invoice payment cost fee price
    note document output immunization vaccine vaccination careplan plan goal family appointment schedule scheduling
    referral waiting missed reminder device supply supplies imaging audit queue insurance payer drg score apache
    auth preauth authorization authorisation
  claim: claim clm billing billed
  copy: copy backup bk bak bkp old tmp temp archive staging stg mart dm snapshot era summary derived
  icd: icd
  snomed: snomed sct
  rxnorm: rxnorm rxcui cui
  cpt: cpt hcpcs
  code: code cd item itemid concept mnemonic ndc gsn
  name: name nm label description descr desc dsc title display text txt string char term
  type: type typ class cls category cat kind setting system set indicator ind version vocabulary level lvl
  version: version vrsn ver revision
  status: status stts sts stat state action actn outcome otcm certainty verification vrfy validity event active
  void: void voided cancel cancelled canceled cancellation delete deleted del error erroneous invalid omit omitted omission
    withdrawn retracted rejected refused held struck
  valid: valid current given performed
  flag: flag flg is yn ind indicator has was
  value: value val valuenum result rslt numeric nval nmrc reading
  limit: range limit normal norm reference ref uln
  high: high hi upper max uln
  low: low lo lower min
  specimen: specimen spec fluid sample material matrix topography
  route: route
  amount: amount dose quantity qty
  rate: rate
  position: seq sequence priority rank position primary principal prin pdx
  retired: retired old from merged duplicate dup loser prior obsolete source superseded
  surviving: surviving survivor new to into master winner kept current target
  source: source src raw original orig interface
  shifted: shifted
  # These mean nothing here. They are listed so that names which run them together divide rightly.
  other: health care unique last total actual measure upon loading dosage frequency strength admixture
    height weight region teaching ethnicity race marital language religion service site body heart respiration systolic
    diastolic mean periodic aperiodic custom other general exam physical treatment intake net cell path sub section header
    anchor dimension dim fact master detail header info data table main brand trade short long full base mode method
    stage average percentage message package coverage image usage storage triage dialysis bottle bag terminology group band center centre link by of reg
    shift secondary

# What a cell's words, or those that a dictionary gives for its code, are signs of. A phrase counts wherever it stands
# in the cell. One with "=" before it must be the whole cell.
values:
  female: [=f, =female, =woman, =w, =fem, =weiblich, =vrouw, =femme, =féminin, =mujer, =femenino, =femmina]
  male: [=m, =male, =man, =männlich, =homme, =masculin, =hombre, =masculino, =maschio]
  "yes": [=y, =yes, =true, =t, =1, =x]
  "no": [=n, =no, =false, =f, =0]
  unknown: [=u, =un, =ni, =unk, unknown, =ot, =other]
  dead: [expired, died, dead, death, deceased, =exp, overleden, verstorben, décédé, fallecido, deceduto]
  alive: [alive, living, survived, possible]
  void: [cancelled, canceled, cancel, =canc, void, voided, deleted, error, erroneous, retracted, withdrawn, rewritten, rejected, reversed,
    invalid, superseded, refuted, ruled out, rule out, wrong patient, duplicate, not done, not performed, no show, aborted,
    abandoned, retired, draft, denied, storniert, geannuleerd, annulé, anulado]
  not given: [not, refused, held, hold, missed, omitted, withheld, unavailable, skipped, =due, scheduled, planned]
  ended: [stopped, stop, paused, changed, change, flushed, discontinued, expired, confirmed, verify, verified, assessed,
    removed, reconciled, inactive, resolved, ceased]
  running: [rate change, rate changed, dose change, rate verify, rate verified, dose verify, running, going, infusing]
  counts: [given, administered, ordered, started, restarted, applied, new bag, bolus, completed, complete, finished, finishedrunning,
    final, corrected, amended, active, done, performed, open, closed, sent, signed, dispensed, in progress, valid,
    resulted, arrived, discharged, admitted, late, accepted, paid]
  doubtful: [suspected, provisional, differential, possible, probable, preliminary, unconfirmed, pending]
  hospital: [inpatient, =ip, =i, =imp, =ei, =inp, =acute, stationär, =hospital, =admission, =admitted, hospital admission,
    hospitalization, hospital stay]
  emergency: [emergency, =ed, =er, =e, =emer, =ei]
  outpatient: [outpatient, ambulatory, =op, =o, =av, =amb, ambulant, clinic, office, wellness, urgentcare, urgent care]
  icu: [icu, =ic, micu, sicu, ccu, cicu, csicu, cticu, cvicu, tsicu, nicu, picu, csru, itu, intensive, critical care,
    coronary care]
  not icu: [step down, stepdown, intermediate, high dependency, non icu]
  primary: [=1, =p, primary, principal]
  secondary: [=s, secondary, =major, =other]
  diagnosis: [diagnosis, diagnoses, =dx, =d, =diag, condition]
  procedure: [procedure, procedures, =px, =p, =proc, pcs, icd9proc, icd10pcs]
  "<": [=<, =lt, =l]
  "<=": [=<=, =le]
  ">": [=>, =gt, =g]
  ">=": [=>=, =ge]
  "=": [==, =eq, =e]
  bedside: [gas, bedside, point of care, poc, fingerstick]
  no treatment: [flush, lock, dwell]
  local form: [ophth, cream, ointment, crrt]

# Words in the names of tests and specimens that the matcher does not know, most of them German, Dutch, French or
# Spanish, by what it knows them as. An empty key takes the word out.
tests:
  creatinine: kreatinin kreatinine kreat krea créatinine creatinina
  sodium: natrium sodio
  potassium: kalium potasio potassio
  chloride: chlorid chloor chlore cloro
  calcium: kalzium calcio
  phosphate: phosphat fosfaat
  glucose: glukose glycémie glucosa glucosio
  lactate: laktat lactat lactaat laktaat lactato lactates
  platelets: thrombozyten thrombocyten trombocyten thrombo's trombo's plaquettes plaquetas piastrine
  leukocytes: leukozyten leucocyten leukocyten leuco's leucocitos
  hemoglobin: hämoglobin haemoglobine hemoglobine hémoglobine hemoglobina emoglobina
  hematocrit: hämatokrit hematocriet hématocrite hematocrito
  bilirubin: bilirubine bilirrubina
  albumin: albumine albúmina
  bicarbonate: bikarbonat bicarbonaat bicarbonato
  fibrinogen: fibrinogeen fibrinogène
  ALT: alat
  AST: asat
  heart rate: herzfrequenz hartfrequentie
  respiratory rate: atemfrequenz ademfrequentie respiration
  temperature: temperatur temperatuur température temperatura
  mean: gemiddeld
  systolic: systolisch
  diastolic: diastolisch
  total: gesamt totaal totale
  direct: direkt
  enzymatic: enzym enzymatisch
  blood: blut bloed sang sangre
  urine: urin harn urines orina
  csf: liquor
  blood gas: bga astrup
  arterial: arteriell arterieel systemic
  "": zl
