# Model-labelled. The debtors are the samples, and the clock stands at 2026-03-10 15:00 UTC.

- name: thanks after paying costs no code and no ticket
  category: done
  state: DONE
  key: loja-exemplo:debt:golden
  context: &paid {debtor_id: maria, verified: true, verified_until: "2026-03-10T15:20:00+00:00", agreement: {total_cents: 135000, instalments: 1}}
  turns:
    - user: "Muito obrigada!"
      metadata: &maria {user_id: "5581987650001"}
      expect: &closed {next_state: DONE, handoff: false, contains: [encerrado], not_contains: [CONTINUAR], effects: []}
    - {user: "já paguei", metadata: *maria, expect: *closed}
    - {user: "👍", metadata: *maria, expect: *closed}

- name: a paid-up debtor who writes again proves who they are first
  category: done
  state: DONE
  key: loja-exemplo:debt:golden
  context: *paid
  turns:
    - user: "obrigada, tenho mais alguma conta?"
      metadata: *maria
      calls: [{name: new_otp, returns: "482913"}]
      expect:
        next_state: AUTH
        context: {verified: false}
        not_contains: ["R$", Maria, Loja, "482913"]
        effects: [{name: send_otp, args: {debtor_id: maria, code: "482913"}}]
    - user: "482913"
      expect: {next_state: NEGOTIATION, contains: ["R$ 1.500,00"]}

- name: a reopened conversation does not remember who it was
  category: done
  state: DONE
  key: loja-exemplo:debt:golden
  context: *paid
  turns:
    - user: "oi"
      expect: {next_state: AUTH, contains: [CPF], effects: []}

- name: a dispute after paying gets one ticket
  category: done
  state: DONE
  key: loja-exemplo:debt:golden
  context: *paid
  turns:
    - user: "foi cobrança indevida"
      expect: {next_state: DONE, handoff: true, effects: [{name: open_ticket, args: {debtor_id: maria, reason: dispute}}]}
    - user: "foi cobrança indevida"
      expect: {next_state: DONE, handoff: true, effects: []}

- name: a debtor who is with a person stays there
  category: done
  state: DONE
  key: loja-exemplo:debt:golden
  context: {debtor_id: maria, handoff_reason: human}
  turns:
    - user: "continuar"
      metadata: *maria
      expect: &waiting {next_state: DONE, handoff: true, contains: [nossa equipe], not_contains: [CONTINUAR], effects: []}

- name: a lock holds until its last second
  category: done
  state: DONE
  key: loja-exemplo:debt:golden
  context: {debtor_id: maria, attempts: 3, handoff_reason: otp, locked_until: "2026-03-10T15:00:01+00:00"}
  turns:
    - {user: "oi", metadata: *maria, expect: *waiting}

- name: a contractor goes on with the sign-up only by asking to
  category: done
  state: DONE
  key: plataforma:debt:golden
  context: {handoff_reason: human, registration: {document: "12ABC34501DE35"}}
  turns:
    - user: "não quero continuar"
      expect: {next_state: DONE, handoff: true, contains: [CONTINUAR], effects: []}
    - user: "Continuar"
      expect:
        next_state: ONBOARDING
        handoff: false
        context: {handoff_reason: null, terms_shown: null, registration: {document: "12ABC34501DE35"}}
        effects: []

- name: a contractor with an unpaid plan returns to pay it
  category: done
  state: DONE
  key: plataforma:debt:golden
  context: &signed {handoff_reason: failure, contractor_id: nova, plan: {id: basico, cents: 9900}}
  turns:
    - user: "quero continuar"
      expect: {next_state: CHECKOUT, handoff: false, contains: [PIX], effects: []}

- name: a contractor with a paid plan returns to importing, with no preview to confirm
  category: done
  state: DONE
  key: plataforma:debt:golden
  context: {<<: *signed, import_id: earlier}
  turns:
    - user: "voltar"
      calls:
        - name: plan_bill
          returns: {id: plan-nova-basico, payer_id: nova, terms: {total_cents: 9900, instalments: 1}, first_due: "2026-03-10", paid: 1}
      expect: {next_state: INGESTION, context: {import_id: null}, effects: []}

- name: a contractor whose payment is under review waits for a person
  category: done
  state: DONE
  key: plataforma:debt:golden
  context: {<<: *signed, handoff_reason: payment_review}
  turns:
    - {user: "continuar", expect: *waiting}
