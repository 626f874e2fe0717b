# Model-labelled verdicts on the readings that disagree with Leaf's logical form, by reason. A key hashes a criterion's
# text with its rule, so a changed reading needs a new verdict. A wrong reading goes under `misread`, agreeing or not.
misread: ""
the reading uses the name in the terminology, or the test that defines the name: >-
  06a8680740 06fa56b0c0 957da8d906 0f952bff4b 12889286b1 14a1a1ae0b 16da2cab25 19cc171c3f 1c06519ab2 285e603865
  2b13634d50 3325020c4d 3bd09f19ca 42360dacbc 445db61d43 4860e835ff 4ed0e23777 5096a15e65 53a33cd411 551d60a45a
  564ed08402 58f990c866 6248976a9f 76164c0f98 76dfe177aa 8125fe3440 8a14eb5d6f 8e4712b556 a2e38525a2 b3dc0dafc8
  c3f0e798b0 c7cfc8c36b ca9d2487c9 cd024cc54d cf3e689301 d774fbea44 ddb916627a de681d722a e1213a6a68 ec04324f4a
  ecb6b9e952 f54211d4c5 f5c8c20e02 f600647b23 f6d79f1787 fa237020cd fb7b27ed52 fb8a85515a ffe32fe63a
the window is a stated default or the plain sense of the words, and the form marks time otherwise: >-
  0468dd9a8a 29a7ceb5b1 3d4bddc340 45c01045c1 592e6a3fc2 59c16cf5ce 7749ed1425 b1af78d0b7 bb369542dd bcc2f90f34
  bd2f7cfce5 e76119a767 f7ceb368a4
the form writes a list, a shared word or a pair of pressures as one entity: >-
  0b8d5bb833 199ee71d32 303095b702 3a9b334039 3fa7ff3b10 414806d142 54b1029faf 5c7f62d735 660d2e8867 74c78f32ae
  786c028bdd 7c31d74286 7ffffa0baf 5bbb2301e7 9d9e6e108d a09139d4fa beeaddceea c54749bc42 c5c1dbe05c d57f4c9e3a
  ebe6800d60 fa13ffd060
the qualifier is part of the name, or is defined by the test that follows it: >-
  2d9cd974b1 30e6428942 505e61399e 53d368632b 6245722aff 7055b7abae 7c9bcd63d9 8a7ca89792 a9197cc1fb b2782c5792
  b31fbacd39 bfff4b3e40 c6ca46af22 da7289209c e4da514450 e6a3bee54e f1e32178a0 fb29922890
the form has a slip or is empty, and the reading follows the text: >-
  2b886cde1d 3b96b4a5f6 b3650c6bc1 aa333d897d c9ab2f9cb2 f05a278fe8
the same meaning, written another way: >-
  053a36c46f 75a2fc836d 772386cdad b1121ef6db b364accda8
the reading adds the history codes or the drugs of the same thing: >-
  15bd74accf 2b48e012dc 6e25662d1c 1ea795ec67 9d955e40b2 b9cfd7566e fc73e2a585
the classes are read as a range of numbers: >-
  3c48b4236b 65b9ad30e0 946d5fe194 c04d5ae1dd c1c5298d13 d0f84d7cfd
the words are a promise, which no record shows: >-
  7e26282633
the reading adds a site's charted record of the same procedure: >-
  31467a200f 76d0fbef5f fd303be7dc
