tables: 1024
link: {column: cntc_sk, about: Surrogate key of the contact.}
prefixed: true
letters_per_word: 4
abbreviations:
  {id: sk, time: ts, date: dt, code: cd, name: nm, number: "no", text: txt, flag: flg, amount: amt, count: cnt,
   value: val, percent: pct, quantity: qty, minutes: mins, line: ln, history: hx, backup: bk, inbound: in, audit: aud}
companions:
  history: {about: "Changes in the status of each {subject}.", columns: "new status, changed time, changed by"}
  line: {about: "Detail lines of each {subject}.", columns: "item code, item quantity, posted time"}
  remark: {about: "Remarks on each {subject}.", columns: "remark text, written time, written by"}
  audit: {about: "Audit trail of each {subject}.", columns: "action, logged time, workstation code, touched by"}
  backup: {about: "Copy of the {subject} table."}
  inbound: {about: "Each {subject}, as received from the interface."}
