# The primary criteria of the public samples, model-labelled from the documents before the product read them.
# A document lists words from each criterion, in order. A registry record has the number of inclusions and of
# exclusions in its text, and any criterion that only its age and sex fields state.
documents:
  ticagrelor_vs_clopidogrel.docx:
    inclusion: [procedure of PCI, 20 years old, 365 days of observation, ACS, prasugrel, ischemic stroke, GI bleeding]
    exclusion: []
  opensafely_sotrovimab_molnupiravir.pdf:
    inclusion: [tested positive, non-hospitalised]
    exclusion: [any other antivirals]
  mimic_ppi_vs_h2ra.md:
    inclusion: [≥18 years, first ICU stay, alive and still in ICU, SUP indication]
    exclusion: [both PPI and H2RA, neither]
registry:
  NCT00094302: [8, 22, Aged 50 years or older]
  NCT00134160: [4, 7]
  NCT00359762: [4, 6, Aged 18 years or older, Aged 85 years or younger]
  NCT01206062: [3, 20]
  NCT01502774: [8, 8]
  NCT01720446: [4, 12]
  NCT02024230: [3, 6, Aged 20 years or older]
  NCT02088450: [3, 11]
  NCT02616666: [5, 9]
  NCT02692716: [2, 9]
  NCT02901184: [7, 15]
  NCT03066804: [7, 16, Aged 45 years or older]
  NCT03551548: [7, 13]
  NCT03772990: [4, 11]
  NCT03778554: [3, 4, Aged 18 years or older]
  NCT04187144: [5, 28]
  NCT04435626: [7, 10]
  NCT05168462: [3, 4, Aged 18 years or older]
  NCT05254002: [3, 7, Aged 18 years or older]
  NCT05556512: [2, 8]
  NCT06518694: [11, 16]
