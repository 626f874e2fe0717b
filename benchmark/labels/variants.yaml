# What `generated.py` makes names from. It is model-labelled, and the matcher does not read it.
lab:
  frames: ["{}", "{} level", "{} lvl", "{} (lab)", "{} result", "*{}", "{}.", "{} STAT", "{} - quant", "{} (old)", "LAB {}", "{}, routine"]
  blood_frames: ["{}, serum", "S-{}", "{} SerPl", "{} (plasma)", "{}, Ser/Plas", "{} in Serum or Plasma", "P-{}", "{}, bld"]
  # The tests that take the frames above and below.
  of_serum: [creatinine, urea nitrogen, sodium, potassium, chloride, glucose, calcium, magnesium, phosphate, uric acid, osmolality, albumin, total protein, amylase, lipase, LDH, total bilirubin, triglycerides, total cholesterol, ALT, AST, ferritin, CRP, lactate]
  other_frames: ["{}, urine", "Urine {}", "U-{}", "{} 24h ur", "{}, CSF", "{} pleural fluid", "{} (dialysate)", "{}/creatinine ratio", "{}/albumin", "Fractional excretion of {}", "{} delta", "{} comment", "{}, stool", "{} intake", "{} BF", "{} QC"]
  other_specimens: [Urine, CSF, Ascites, Body fluid, Pleural, Stool, Unknown]
  other_units: [mg/24h, "%", /hpf, mmol/d, ratio]
  others: [Creatine, Lactose, Lactase, Calcitonin, Prealbumin, Microalbumin, Globulin, Myoglobin, Methemoglobin, Carboxyhemoglobin, Hemoglobin S, Hemoglobin F, Hemoglobin A2, Free hemoglobin, Plasma hemoglobin, Mean corpuscular hemoglobin, Indirect bilirubin, Unconjugated bilirubin, Free PSA, Total T4, T4, Free T3, Free T4 index, Non-HDL cholesterol, VLDL cholesterol, Cholesterol/HDL, LDL/HDL, LDL particle number, Protein S, Protein C, Acid phosphatase, Bone alkaline phosphatase, CK-MB index, CK-MM, Troponin, Urea, BUN/creatinine, AST/ALT, Corrected calcium, Ca++, CA 125, CA 19-9, Vitamin K, "Neutrophils %", "Lymphocytes, percent", "CD4 %", CD8 count, CD4/CD8, Band neutrophils, Atypical lymphocytes, Nucleated RBC, Reticulocyte count, Mean platelet volume, Platelet antibody, Thrombin time, PT control, Fibrin, Osmolar gap, Transferrin, Glucose 2 hr post load, Estimated average glucose, Pulse pressure, Fetal heart rate, Birth weight, Ideal body weight, Weight change, BMI percentile, Pulmonary artery systolic pressure, Mean airway pressure, Set respiratory rate, Mixed venous oxygen saturation, Room temperature, QT interval, TSH receptor antibody, Hepatitis B e antigen, Hepatitis B core IgM, Hepatitis A antibody, Manganese, End-tidal CO2, Lactate/pyruvate, Cystatin C, Heparin, Lipoprotein a]
drug:
  frames: ["{}", "{} {n} mg tablet", "{} {n}MG TAB", "{} {n} mg/5 mL oral soln", "{} inj {n} mg", "{} ER {n} mg cap", "{} IVPB", "{} {n} mg in NS 100 mL", "{} HCl {n} mg", "{} (PF) {n} mg/mL vial", "{} PO", "{} {n} mg f/c tabs", "{} (home med)", "NF - {}", "{} {n}mg U/D"]
  pair_frames: ["{}/{}", "{}-{} {n}-25 mg tab", "{} and {} tablets"]
  other_frames: ["{} placebo", "Placebo for {}", "{} level", "{} allergy test", "{} desensitization", "{} or placebo (study)", "{}-cilastatin", "{} / zinc oxide", "{} 20/12.5 mg", "{} HCT", "{}-D 12 hour", "{} plus", "{} lock"]
  others: [quinine, clobetasone, lormetazepam, clotiazepam, etizolam, clofarabine, valrubicin, nicotinamide, chlorzoxazone, sulfadoxine, sulfamethizole, cefamandole, ceftibuten, ceftizoxime, cefoperazone, lomefloxacin, mianserin, rimantadine, promazine, acepromazine, apomorphine, nalmefene, naloxegol, procaine, mepivacaine, levobupivacaine, desonide, fluocinonide, desoximetasone, methyltestosterone, estriol, hydroflumethiazide, carteolol, metipranolol, nilvadipine, cerivastatin, sulfinpyrazone, tolcapone, olsalazine, pralatrexate, nilotinib, penicillamine, hydroquinone, chloroquine, physostigmine, methazolamide, metyrosine, metyrapone, norethandrolone, dihydroergotamine, antithrombin, iron dextran, potassium citrate, potassium bicarbonate, calcium polycarbophil, sodium thiosulfate, sodium nitrite, zinc oxide, 0.45 NS, 3% NS, D5 NS, saline flush, insulin syringe, Tylenol PM, Mucinex DM, digoxin immune fab, trastuzumab emtansine, hepatitis A vaccine, vitamin K2]
unit:
  words:
    mg: [milligram, mgs, MG, mgm]
    g: [gram, gm, GM, gr]
    ug: [mcg, µg, μg, microgram]
    mmol: [mmole, millimole, mMol]
    umol: [µmol, micromol, mcmol]
    mEq: [meq, MEQ, milliequivalent]
    L: [l, liter, litre, Ltr]
    dL: [dl, DL, deciliter, 100ml]
    mL: [ml, ML, cc, milliliter]
    min: [minute, MIN, mn]
    U: [u, units, IU]
    "10": ["x10", "X10", "× 10"]
  signs: {"/": ["/", " / ", " per "], "^": ["^", "*", "E", "**"]}
  frames: ["{}", "{}.", "({})", " {} "]
  other_frames: ["{}/24h", "{}/kg/dose", "log {}", "{} FEU"]
  others: [mg/kg, g/24h, mL/h, mL/kg, U/h, U/g Hb, mEq/kg, mmol/kg, mOsm/L, copies/mL, /hpf, pg, mol/L, "10^6/mL", "10^9/mL", mg/m2, ug/kg/h, mg/kg/min, mm, mmH2O, L, dL, ng, min, h, K, U/dL, g/mL]
