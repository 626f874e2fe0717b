# Turns of phrase, as regular expressions over a request in lower case. Each match of `for` becomes `plain`, in this order.
# $NAME is one of `parts`, or comes from vocabulary.py. tests/preparation/wordings.yaml has examples.
parts:
  OPENS: '^|(?<=[.;:,!?] )'
  ENDS: '(?=$|[,.;:!?]| and | then )'
  WORDS: '[^,.;:!?]+?'
  NOUNS: '([^\s,.;:!?]+ ){1,5}?'
  WANT: '(i|we) (only |just )?(want|need)'
  MUST: '(should|must|ought to|needs? to|has to|have to)( all| only| always| really| just)?'
  CANNOT: can't|cannot|couldn't|could not
  DONT: do not|don't
  IS_NOT: (is|are)( not|n't)
  WHICH: '((that|which) )?'
  ONLY: '(only |just |at most )?'
  TWICE: twice|more than once|(multiple|several|two|two or (three|more)) times
  UNIT: '[^\s,;]+/[^\s,;.!?]+'
  NOTHING: missing|nulls?|blanks?|empty|nan?s?|n/a
  NAME: '((test|lab|analyte|patient) )?(names?|labels?|class(es)?)|\w+_\w+'
  TIME: '( (date|time)(time|stamp)?)?s?'
  A_DAY: '((per|for each|a) (patient|person|pt),?( per| and| each| a|-| ?/)? ?|(per|a|o[fn] each|each|for each) )(calendar )?(day|date)'

# What is left of a question after these asks for advice.
manner:
# Shorthand
- {plain: ' am', for: ['(?<=\w)''m\b']}
- {plain: ' are', for: ['(?<=\w)''re\b']}
- {plain: ' have', for: ['(?<=\w)''ve\b']}
- {plain: '\1 is', for: ['\b(there|it|that|here)''s\b']}
- {plain: ' to ', for: [' ?(-+>|=>|→) ?']}
- {plain: ' and ', for: [' & ']}
- {plain: 'without ', for: ['\bw/o ']}
- {plain: 'with ', for: ['\bw/ ?']}
- {plain: because, for: ['\b(b/c|cos|cuz)\b']}
- {plain: '\1', for: ['(?<![\w.])(-?9{2,})''?s\b']}
- {plain: ': ', for: ['\s[-–—]+\s|—']}
- {plain: '-', for: ['(?<=\d)–(?=\d)']}
- {plain: '; ', for: ['($OPENS|,? )\(?[1-9][).] (?=$VERB\b)|$OPENS[-*•] ']}

# Courtesies
- plain: \g<a>
  for:
  - \b(?<!what )(?<!how )((can|could|will) (you|u)|would you( mind)?|any chance you could)\b(?P<a>[^?.;]*)\??
  - \b(?<!how )(can|could) (we|i)(?P<a> (get|have)\b[^?.;]*)\??
  - (?<=, )(can|could) we(?P<a> $VERB\b[^?.;]*)$
- {plain: i want, for: ['\b(i|we)( would|''d) (like|prefer)\b']}
- plain: ''
  for:
  - ^((hi|hello|hey|ok|okay|right|so|team|good morning|quick one|todo|task)\b[,:!.]? ?)+(?<=[,:!.] )
  - ' ?\b(please|pls|plz|(many )?thanks( a lot| in advance)?|thank you|thx|cheers|asap|for (me|us))\b'
  - \b($WANT you to|let'?s|go ahead and|help (me|us)( to)?|try to)\b
  - $OPENS((i|we) )?(just )?(want|need|have) to (?=($VERB|keep)\b)
  - ',? ?\b(if (there are any|any(?=$|[,.;]))|(where|if|when|as) (needed|necessary|possible|you can)|accordingly)\b'
  - ',? ?\b(when you get a (chance|minute)|as best you can|(that )?you (can )?find)\b'

# Orders with words that would otherwise ask for advice
- plain: ''
  for:
  - ^(i|we) think (?![^.;]*\b$VERB\b[^.;]*[.;])(?=[^.;]*[.;] $VERB\b)
  - \b(find|identify|look for|check for|detect) and (?=$VERB\b)
  - \bdo (what(ever)?|everything|all)( is| that is| you)? (needed|necessary|need|it takes) to\b
  - \b(?<!we )(?<!\bi )$MUST (be|get) (?!null\b|blank\b)(?=($VERB|kept)\b)
  - \bneeds? (?=$VERB\b)
- {plain: '\g<b> \g<a>', for: ['\b(find|identify|look for|detect) (?P<a>$WORDS),? and (?P<b>$VERB) (them|those)\b']}
- {plain: them, for: ['(?<=out |fer )what (it|they) (is|are)\b']}
- {plain: the test names, for: ['\b(what|which) (test|analyte)s? (it|they|each one|each) (is|are|was|were)']}
- {plain: 'keep ', for: ['\b(only )?count $ONLY(?=the $RULE\b|one \w+ $A_DAY)']}
- {plain: 'set to \g<a>', for: ['\b$MUST (be|become|read as|count as) (?P<a>$NOTHING)\b']}
- {plain: 'convert to \g<a>', for: ['\b$MUST (be|come)( reported| given| shown)? (in |as )?(?P<a>$UNIT)']}
- {plain: 'map to ', for: ['\b$MUST (be in|be on|use|have|share|follow) (?=(the |a )?(same|single|standard|common|one) (unit|name))']}
- {plain: dedupe, for: ['\b$MUST (appear|occur|be( in)? there|be listed|be present|show up|exist)( only| just| exactly)? once']}
- {plain: merge into one, for: ['\b$MUST (count as|become|be) (just )?(one|a single)\b']}
- {plain: 'merge \g<a> into one', for: ['\bcount (?P<a>$WORDS) as (just )?(one|a single)\b']}
- {plain: drop, for: ['\b($MUST|can) (go|come out)$ENDS']}
- {plain: keep, for: ['\b(there $MUST be|(a |each )?patients? $MUST have)(?= ${ONLY}one )']}

meaning:
# Particles, and verbs that their object settles
- plain: \g<a> \g<c> \g<b>
  for:
  - \b(?P<a>sort|clear|take|throw|toss|strip|filter|weed|cut|get|blank|null) (?P<b>(?!(rid|out)\b)$NOUNS)(?P<c>out|away)\b(?! of range)
  - \b(?P<a>work|figure|fill|line|match|roll|clean|tidy|kick|chuck) (?P<b>them|it|those|these) (?P<c>out|in|up)\b
- {plain: drop, for: ['\b(clear|wipe|erase)( out)?(?= (\w+ ){0,2}dup)']}
- {plain: 'replace \g<a> with', for: ['\b(swap|switch|exchange) (?P<a>$WORDS) for\b']}
- {plain: fix it, for: ['(?<=[,.;:] )(do|sort) (that|it|this)$ENDS']}
- {plain: values, for: ['(?<!red )(?<!white )(?<!blood )\bcells?\b']}
- {plain: '', for: ['\bwhole (?=rows?\b|records?\b|table)']}

# Reassurances, which only repeat what the step does
- plain: \g<a>
  for:
  - \b(?P<a>(blank|null|to na|with na)[^.;]*?),? (instead of|rather than) $DROP( them| it)?$ENDS
  - '\b(?P<a>(blank|null|clear|mask)[^.;]*?)[,.;:]? \(?(but |and )?((keep|leave|retain)(ing)?|($DONT|without|rather than|instead of) $DROP) (the |any |their )?(whole )?(rows?|records?)( themselves| itself| in place| alone| intact)?\)?$ENDS'
  - (?P<a>\bkeep[^.;]+?),? (and )?$DROP the (rest|others)\b
- {plain: 'blank \g<a>', for: ['\b(wipe|erase|empty)( out)? (?P<a>[^.;]+?),? (but|and) (keep|leave) the rows?$ENDS']}
- plain: drop \g<a> outside \g<b>
  for:
  - \b(only keep|keep only) (?P<a>$WORDS) (between|within) (?P<b>[^;]+?),? (and |but )?leave (the |all )?other tests alone
- plain: ''
  for:
  - ^(keep|leave|$DONT $DROP) (the |any )?rows?( in| in place)?[,;:]?( but| and)? (?=(just )?($BLANK|set)\b)
  - '[,.;:]? \(?(and |but )?(nothing (else|more)|that is all|$DONT (touch|change) anything else)\)?$ENDS'
  - '[,.;:]? \(?(and |but )?(leave|leaving) (everything else|the rest) (alone|as is|as it is|untouched)\)?'
  - \bso (that )?(each|every) \w+( \w+)? (only )?(appears|is there|occurs)( only| just)? once

# Duplicates
- {plain: 'drop \g<a>', for: ['\b(make sure|ensure)( that)? no (?P<a>$WORDS $TWICE)']}
- {plain: dedupe, for: ['\b(only )?(want|keep) each( one)?( only| just)? once\b']}
- plain: duplicate
  for:
  - \b$WHICH((are|is|were|was|got|get|ha(ve|s) been) )?((appear|occur)(s|r?ing)?|show(s|ing)? up|(in )?there|listed|entered|loaded|recorded|registered|sent|imported|inserted|posted|came (in|through)) $TWICE
  - \b(double[- ](entered|loaded|counted|posted|entries|ups)|doubled([- ]up)?|doubles|redundant|re-?sent|duped)\b
  - \b(duplicate )?copies( of (each other|one another|another row))?\b
- plain: has duplicate \g<a>
  for:
  - \b(loaded|sent|sends|imported|inserted|posted) (?P<a>$WORDS) twice
  - \bthe same (?P<a>$NOUNS)$TWICE
- plain: exact duplicates
  for:
  - $WHICH((are )?(identical|the same|equal|alike)|match(es|ing)?) (in|on|across) (every|all)( the| single)? (column|field)s?
  - (where )?(every|all)( the| single)? (column|field)s? (match(es)?|(is |are )?(the same|identical|equal))
  - (100%|perfect(ly)?|byte[- ]for[- ]byte|(full|whole)[- ]row) (identical|duplicates?)|exactly the same
- {plain: drop exact duplicates, for: ['\b(keep $ONLY(the )?|select |down to )(unique|distinct)\b']}
- plain: 'drop '
  for:
  - (((make sure|ensure)( that)? there are|$WANT) no|(i|we) $DONT want|^no( more)?(?!.*\b$VERB\b)) (?=(any )?(dup|impossible|implausible))(?![^.;]*\b$VERB\b)
- {plain: '', for: [',? so (that )?(\w+ ){1,2}($IS_NOT|don''t get) duplicate\b']}
- {plain: 'dedupe \g<a>', for: ['\bmake (?P<a>$WORDS) unique\b']}
- {plain: ' dedupe ', for: ['\b$MUST be unique(?= (on|by|per)\b)']}
- {plain: ' by ', for: ['[.,;]? ?\bkeys?: ']}

# Impossible values and sentinels
- plain: impossible
  for:
  - \b$WHICH($IS_NOT|not) (\w+ly )?(possible|plausible|compatible with life)|\b$WHICH(are )?incompatible with life
  - \b$WHICH$CANNOT( possibly)? (be (real|right|true|correct)|(have )?come from a (living|real) \w+)
  - \b${WHICH}no (living |real )?(human|patient|person|one)( being)? (could|can)( ever| possibly)? have
  - \b${WHICH}makes? no (\w+ical )?sense( \w+ically)?
  - \b(outside|out of|beyond)( of)? (the |any )?(\w+ly )?(plausible|possible|physiologic(al)?) (range|limit|bound)s?
  - \b(non-?|un)physiologic(al)?
  - \b(nonsens(e|ical)|garbage|junk|bogus|absurd|unrealistic)(?=( \w+)? (value|result|number|reading)s)
- plain: sentinel
  for:
  - \b(dummy|magic|filler|fake)(?=( \w+)? (value|number|date|code|time)s?\b)|\bmissing[- ](value|data) (code|marker)s?
- {plain: 'is a sentinel \g<a>', for: ['\b$IS_NOT( an?)? real (?P<a>(lab )?(value|result|date|number)s?)']}
- plain: \g<a> is a sentinel \g<b>
  for:
  - (?P<a>$NUMBER)(?P<b>( [a-z]+){1,3}) (is|are)( just| really| actually)+ missing( data)?
  - (?P<a>$NUMBER|$QUOTED)(?P<b> in $WORDS)?( just| really| actually)? (means?|to (mean|indicate|mark)|stands? for|(is|are)( just| really| actually)?( used for| (our|the|a)( (code|placeholder) for)?)?|for|=|(when|if) (there|it|the \w+) (is|was)) ($NOTHING|unknown|no (result|value))\b( (value|result|data)s?)?
- plain: drop \g<a> outside \g<b> to \g<c>
  for:
  - \b(valid |plausible |allowed )?(?P<a>\w+) (range is|$MUST be( between| within)?) (?P<b>$NUMBER) ?(-|to|and) ?(?P<c>$NUMBER( [^\s,;]+?)?)[,.;:] $DROP (anything else|(\w+ )?outside( of)? (it|that|this)( range)?)
- {plain: '', for: ['(?<= or )(value|result) (?=[<>])']}
- {plain: outside, for: ['\b$WHICH($IS_NOT|not|unless (it is|they are)) (between|within|in the range( of)?)\b']}
- plain: end-before-start
  for:
  - \b((that|which|where|whose|with) )?(the |an? )?(discharge|end)$TIME $WHICH((is|are|comes?|falls?) )?(before|earlier than|prior to|preced(es?|ing)|<) (the |their |its )?(start|admission|admit|arrival)$TIME
  - \b$WHICH(ends?|ending|finish(es)?|(are |were )?discharged) before ((they|it) (even )?(starts?|begins?|(are|were) admitted)|being admitted|admission)
  - \bnegative (lengths? of stay|los|durations?)
- {plain: 'set \g<a> to \g<b>', for: ['\bmake (?P<a>$WORDS) (?P<b>$NOTHING)$ENDS']}

# Missing labels
- plain: have missing \g<a>
  for:
  - \b$WHICH(with no|without|ha(ve|s) no|lost|lack(s|ing)?|$DONT have|(are|is) missing)( an?| their| the)? (?P<a>$NAME)
- {plain: '\g<a> is missing', for: ['\b(?P<a>$NAME) (is|are) (sometimes |often )?(blank|null)\b']}
- {plain: missing, for: ['(?<=[a-z] )(?<!then )(?<!and )(blank|null)(?= (lab )?(\w+ )?(names?|labels?)\b)', '\b(blanks|gaps)(?= in)']}
- {plain: missing label, for: ['\b(unlabell?ed|unnamed|nameless)\b']}
- {plain: infer, for: ['$OPENS(complete|identify|label|name|assign|supply|add)(?= (\w+ ){0,7}missing (\w+ )?$NAME)']}

# Same-day encounters
- plain: same-day
  for:
  - \b$WHICH((start|begin|occur|happen|fall|land)\w* )?((on|in|within) the same|(on|in) (one|a single|a)) (calendar )?(day|date)
  - \b${WHICH}shar(e|ing) (a|the same) (start )?(day|date)|\bsame[- ]?(date|calendar day|day)\b
- plain: ''
  for:
  - \b((if|when|where|whenever) )?((a|the same|one) (patient|person|pt)|someone|somebody|there) (has|had|are|is) (?=(\S+ ){1,3}$STAY same-day)
- {plain: 'same-day \g<a>', for: ['\b(more than one|several|multiple|two or more|two|2\+?|>1) (?P<a>$STAY|rows) (same-day|$A_DAY)']}
- {plain: overlapping, for: ['\b((that|which) overlap|back[- ]to[- ]back|contiguous|overlaps)\b']}
- plain: merge overlapping encounters into one span
  for:
  - \b($MERGE|join|link|chain) (the )?transfers( together)?( into (one|a single) stay)?$ENDS
  - ^transfers (are|show up|appear|come)( \w+ed)?( as)? separate $STAY[,.;:] ($MERGE|join) them( into one stay)?
- {plain: merge, for: ['\b(join|link|chain|group|reduce)(?= [^.;]*(same-day|overlapping|$A_DAY))']}
- plain: merge same-day \g<b> keeping the \g<a>
  for:
  - \b((only )?keep|$WANT|^only|^just) $ONLY(the |each patient's )?(?P<a>$RULE) (?P<b>\w+) ($A_DAY|of the day)( per patient| for each patient)?( kept)?
- plain: ' merge same-day \g<a>'
  for:
  - (\b(keep|$WANT|(down )?to) |$OPENS)${ONLY}one (?P<a>\w+ )?$A_DAY( per patient)?
  - \b($DEDUPE|$MERGE) (?P<a>(the )?$STAY) (by patient and (day|date)|$A_DAY)
  - ${OPENS}(?P<a>)$A_DAY(?=,? keep)
- {plain: 'merge \g<a> into one', for: ['\b(treat|make) (?P<a>[^,.;]*same-day[^,.;]*?) (as )?(one|a single)\b']}

# Which row stays
- {plain: 'dedupe by \g<c> keeping the \g<a> by \g<b>', for: ['^keep ${ONLY}the (?P<a>$RULE) (?P<b>\w+_\w+) (for each|per) (?P<c>[^.;]+)']}
- {plain: 'dedupe \g<a>s per', for: ['(\b(keep|$WANT) |^)${ONLY}one (?P<a>(\w+ )?(row|result|record)) (per|for each)\b']}
- {plain: 'keep ', for: ['\b(keep|rule): ']}
- {plain: 'keeping the \g<a> by \g<b>', for: ['\b(the )?(?P<a>$RULE) (?P<b>\w+_\w+) wins\b']}
- {plain: 'keeping the last by \g<a>', for: ['\border(ed)? by (?P<a>\w+) desc\b']}
- plain: keeping the \g<a>
  for:
  - \b((down )?(in)?to|(keep |take |use |pick )?whichever( one)? (is|was|came|comes|started|starts|lasted|lasts)) (the )?(?P<a>$RULE)( one)?$ENDS
  - \b(the )?(?P<a>$RULE)( one| visit| encounter| row| entry)? (wins|stays|counts|survives|kept)\b
  - \b(by|using|with|under) (the )?rule (?P<a>[\w ]+)
  - \b(by|using|with|under) (the )?(?P<a>[\w ]+) rule
- {plain: 'the ', for: ['\bthe one (that|which) (is|was|came|started|starts|lasted|lasts) (the )?']}
- {plain: 'the \g<b> \g<a>', for: ['\bthe (row|one|record) (?P<a>\w+ed) (?P<b>first|last)$ENDS']}
- {plain: 'the \g<b> \g<a>', for: ['\bwhichever (is|was) (?P<a>\w+ed) (?P<b>first|last)$ENDS']}
- plain: ranked \g<a> > \g<b> > \g<c>
  for:
  - \b((with|by|in) )?(the )?(priority( order)?|order|ranking|prefer(ring)?):? (?P<a>\w+),( then)? (?P<b>\w+),?( and| then| and then)? (?P<c>\w+)(?=$|[.;])
- {plain: ' over ', for: [' (beats|trumps|outranks|wins over|takes (priority|precedence) over) ']}
- plain: ' into one span'
  for:
  - ',? (and )?(by )?merg(e|ing) (their |the )?spans|keeping the span'
  - \binto (one |a single |single |an? )?(continuous (stay|encounter|episode)|episode(s? of care)?|span)s?

# Names and units
- plain: are inconsistent
  for:
  - \b($IS_NOT|ha(ve|s)( not|n't) been)( yet)? (consistent|uniform|standard|clean|comparable|the same|(?=\w+ed\b)($MAP|converted))\b( yet)?
  - \b$DONT (match|agree)( up)?$ENDS
- {plain: 'standardise \g<a>', for: ['\b(make|get) (?P<a>$WORDS) (consistent|uniform|standard|the same|agree|comparable|match( up)?)$ENDS']}
- {plain: 'standardise \g<a> to', for: ['\bmake (?P<a>$WORDS) (match|follow|consistent with|conform to)\b']}
- {plain: standardise, for: ['\b($MUST be )?made (consistent|uniform)\b|\b$MUST be (consistent|uniform)\b', '\bget rid of(?= (the )?(mixed|inconsistent) (lab )?(units|names))']}
- {plain: to, for: ['\b(in|into) line with\b']}
- {plain: 'have mixed units', for: ['\b(mix(es)?|use both|(have|are in|are) a mix of) $UNIT and $UNIT']}
- {plain: '\g<a>', for: ['(?P<a>\b(to|in) $UNIT),? (not|instead of|rather than) $UNIT$ENDS']}
- plain: convert \g<a> to \g<b>
  for:
  - (\b($WANT|need|put|express|get|give me|have|make) |^(?=(all )?\w+( results| values)? in \S+$))(?P<a>((?!are |is )[^,.;])+?) (in|as) (?P<b>$UNIT)$ENDS
  - ^(we|i) use (?P<b>$UNIT) for (?P<a>\w+)[,.;] convert( the rest)?
  - \b(make|$MAP) (?P<a>((?!to |in |from )\w+ ){1,3}?)(on |as )?(?P<b>$UNIT)$ENDS
- plain: is in mixed units
  for:
  - \b(is|are|comes?)( partly| sometimes)?( \w+ed)?( in| as)?( both| a mix of)? $UNIT( (and|or)( some(times)?| others)?( in)? $UNIT)?(?=[,.;:].*to $UNIT)
- {plain: 'map \g<a> to ', for: ['(${OPENS}(use|$WANT)|\b(give|make) (?P<a>$WORDS)( use)?) (?=(the |their )?(standard|canonical|consistent) (test |lab )?(name|unit|term))']}
- plain: ' to standard \g<a>s'
  for:
  - ',? so (that )?(each|every|the same) (test|analyte) (always )?(has|uses|is in) $ONLY(one|a single|the same) (?P<a>unit|name)'
- {plain: 'map standard \g<a>s ', for: ['$OPENS($WANT )?$ONLY(one|a single) (?P<a>unit|name) (?=per|for each)']}

# Goals
- plain: clean \g<a>
  for:
  - \b(do|run|apply|give (?P<a>$WORDS)) (the|your|an?)( standard| usual| full| basic| general| good| normal)*( data)? (cleaning|clean-?up|clean|prep|preparation|scrub|tidy)\b( pass| steps)?
- {plain: clean, for: ['\bdo (your|the) usual\b|\bset up\b|\ba good (clean|scrub)\b']}
- {plain: 'clean ', for: ['\bfix (whatever|anything|everything)( that)? is (wrong|broken) (with|in) ']}
- {plain: '\1 are ', for: ['\b(i|we) keep (?=\w+ing)']}
- {plain: '', for: ['$OPENS($WANT|run|do|apply) (?=[^,.;]*\b($VERB|ready|usable)\b)']}

# The order of steps
- plain: ''
  for:
  - $OPENS(first(ly)?|to start|start by|begin by|step one),? (?=$VERB\b)
  - ^(two|three|a few|a couple of) (things|jobs|steps|tasks)\b
  - ',? first(?=,? (and )?then\b)(?<!the first)(?<!keep first)(?<!keeping first)'
- plain: ' then '
  for:
  - ',? (and )?(second|third)(ly)?,? (?=$VERB\b)'
  - \b(once|when|after) (that is|you are) done\b
- {plain: '\2 then \1', for: ['^before ([^,]+), (.+)']}
- {plain: '\1 then \2', for: ['^(?:after|once) (?=[^,]*\b$VERB\b)([^,]+), (.+)']}
- {plain: '\2 then \1', for: ['^(.+?),? after (?!that)(?=[^,.;]*\b$VERB\b)(.+)']}
- {plain: ' then ', for: [',? before (you )?(?=$VERB\b)']}
