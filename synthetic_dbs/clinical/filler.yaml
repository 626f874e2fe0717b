tables: 60
link: {column: enc_id, about: The encounter., references: encounter}
departments: [radiology, scheduling, billing, nursing, pharmacy operations, microbiology, nutrition]
