# Model-labelled. Effects never run here, so what a file or an ERP holds is given under `calls`.
- name: a greeting gets the ways to import
  category: ingestion
  state: INGESTION
  key: plataforma:debt:golden
  context: &contractor {contractor_id: loja-exemplo}
  turns:
    - user: e agora?
      expect: {next_state: INGESTION, contains: [planilha, Bling, Omie, Sankhya], effects: []}
    - user: sim
      expect: {contains: [planilha], effects: []}

- name: a spreadsheet is previewed, and imported only on a yes
  category: ingestion
  state: INGESTION
  key: plataforma:debt:golden
  context: *contractor
  turns:
    - user: ""
      attachments: &sheet [{filename: titulos.csv, content: "Nome;CPF;Valor;Vencimento"}]
      calls:
        - name: stage_file
          returns: &preview
            {id: i-1, debts: 1200, debtors: 1, cents: 125050, rejected: 1, examples: ["Linha 4: CPF inválido."]}
      expect:
        contains: ["1.200 dívidas de 1 devedor,", "R$ 1.250,50", "Linha 4", SIM]
        context: {import_id: i-1}
        data: {report_id: i-1}
        effects: [{name: stage_file, args: {contractor_id: loja-exemplo}}]
    - user: sim, mas só as vencidas?
      expect: {contains: [aguardando], effects: []}
    - user: Pode importar!
      calls: [{name: load_import, returns: {added: 1198, updated: 0, unchanged: 2}}]
      expect:
        contains: ["Novas: 1.198", "Já cadastradas: 2"]
        effects: [{name: load_import, args: {contractor_id: loja-exemplo, import_id: i-1}}]
    - user: sim
      expect: {context: {import_id: null}, effects: []}

- name: a no discards the preview
  category: ingestion
  state: INGESTION
  key: plataforma:debt:golden
  context: &waiting {contractor_id: loja-exemplo, import_id: i-1}
  turns:
    - user: nao, cancela
      expect: {contains: [nada foi importado], context: {import_id: null}, effects: [{name: discard_import}]}

- name: a refused file says why, and a yes then imports nothing older
  category: ingestion
  state: INGESTION
  key: plataforma:debt:golden
  context: *waiting
  turns:
    - user: segue a certa
      attachments: *sheet
      calls: [{name: stage_file, returns: {cause: Falta a coluna de valor.}}]
      expect: {contains: [Falta a coluna de valor.], context: {import_id: null}}
    - user: sim
      expect: {effects: []}

- name: an old preview is not imported
  category: ingestion
  state: INGESTION
  key: plataforma:debt:golden
  context: *waiting
  turns:
    - user: sim
      calls: [{name: load_import, returns: null}]
      expect: {contains: [nada foi importado]}

- name: an ERP is read by its name, however it is spelt
  category: ingestion
  state: INGESTION
  key: plataforma:debt:golden
  context: *contractor
  turns:
    - user: não uso bling
      expect: {effects: []}
    - user: a gente usa o SANKYA
      calls: [{name: stage_erp, returns: *preview}]
      expect: {contains: ["R$ 1.250,50"], effects: [{name: stage_erp, args: {erp: sankhya}}]}

- name: credentials are not taken in the chat
  category: ingestion
  state: INGESTION
  key: plataforma:debt:golden
  context: *contractor
  turns:
    - user: omie
      calls: [{name: stage_erp, returns: {cause: not_connected}}]
      expect: {contains: [não está conectado]}
    - user: minha chave do omie é 9f86d081884c7d659a2feaa0c55ad015
      expect: {contains: [Não envie chaves], not_contains: [9f86], effects: []}
    - user: atendente
      expect: {next_state: DONE, handoff: true, effects: [{name: open_ticket, args: {reason: human}}]}

- name: two files at once are asked for one by one
  category: ingestion
  state: INGESTION
  key: plataforma:debt:golden
  context: *contractor
  turns:
    - user: ""
      attachments: [{filename: a.csv, content: a}, {filename: b.csv, content: b}]
      expect: {contains: [de cada vez], effects: []}
