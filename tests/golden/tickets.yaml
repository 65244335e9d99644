# Model-labelled. The debtors are the samples, and the clock stands at 2026-03-10 15:00 UTC.

- name: a closed ticket returns the conversation
  category: tickets
  state: DONE
  key: loja-exemplo:debt:golden
  context: {debtor_id: maria, handoff_reason: legal}
  turns:
    - user: "obrigada"
      metadata: {user_id: "5581987650001"}
      calls: [&closed {name: tickets, returns: [{reason: legal, opened_at: "2026-03-10T14:00:00+00:00", status: closed}]}]
      expect: {next_state: DONE, handoff: false, effects: []}
    - user: "oi"
      metadata: {user_id: "5581987650001"}
      calls: [*closed]
      expect: &returned {next_state: AUTH, not_contains: ["R$"], effects: [{name: send_otp}]}

- name: a dispute holds until its last second
  category: tickets
  state: DONE
  key: loja-exemplo:debt:golden
  context: {debtor_id: maria, handoff_reason: dispute}
  turns:
    - user: "quero pagar"
      metadata: {user_id: "5581987650001"}
      calls: [{name: tickets, returns: [{reason: dispute, opened_at: "2026-03-07T15:00:01+00:00", status: open}]}]
      expect: &held {next_state: DONE, handoff: true, not_contains: [CONTINUAR], effects: []}

- name: after three days a debtor who disputed may choose to go on
  category: tickets
  state: DONE
  key: loja-exemplo:debt:golden
  context: {debtor_id: maria, handoff_reason: dispute}
  turns:
    - user: "alguma novidade?"
      metadata: {user_id: "5581987650001"}
      calls: [&lapsed {name: tickets, returns: [{reason: dispute, opened_at: "2026-03-07T15:00:00+00:00", status: open}]}]
      expect: {next_state: DONE, contains: [CONTINUAR], effects: []}
    - user: "oi, quero pagar"
      metadata: {user_id: "5581987650001"}
      calls: [*lapsed]
      expect: *returned

- name: asking again after a ticket has lapsed opens another
  category: tickets
  state: DONE
  key: loja-exemplo:debt:golden
  context: {debtor_id: maria, handoff_reason: human}
  turns:
    - user: "atendente"
      metadata: {user_id: "5581987650001"}
      calls: [{name: tickets, returns: [{reason: human, opened_at: "2025-03-10T15:00:00+00:00", status: open}]}]
      expect: {handoff: true, effects: [{name: open_ticket}]}

- name: time does not lift a death
  category: tickets
  state: DONE
  key: loja-exemplo:debt:golden
  context: {debtor_id: maria, handoff_reason: bereavement}
  turns:
    - user: "continuar"
      metadata: {user_id: "5581987650001"}
      calls: [{name: tickets, returns: [{reason: bereavement, opened_at: "2025-03-10T15:00:00+00:00", status: open}]}]
      expect: *held

- name: a later handoff does not hide an opt-out
  category: tickets
  state: DONE
  key: loja-exemplo:debt:golden
  context: {debtor_id: maria, handoff_reason: human}
  turns:
    - user: "quero pagar"
      metadata: {user_id: "5581987650001"}
      calls: [{name: tickets, returns: [{reason: opt_out, opened_at: "2025-03-10T15:00:00+00:00", status: open}, {reason: human, opened_at: "2025-03-10T15:00:00+00:00", status: closed}]}]
      expect: *held

- name: a lock that lifts does not lift an opt-out
  category: tickets
  state: DONE
  key: loja-exemplo:debt:golden
  context: {debtor_id: maria, handoff_reason: opt_out, locked_until: "2026-03-09T15:00:00+00:00"}
  turns:
    - user: "oi"
      metadata: {user_id: "5581987650001"}
      calls: [{name: tickets, returns: [{reason: otp, opened_at: "2025-03-10T15:00:00+00:00", status: open}, {reason: opt_out, opened_at: "2025-03-10T15:00:00+00:00", status: open}]}]
      expect: *held

- name: a stop outlasts the record of its conversation
  category: tickets
  state: AUTH
  key: loja-exemplo:debt:golden
  context: {}
  turns:
    - user: "oi"
      metadata: {user_id: "5581987650001"}
      calls: [&stopped {name: tickets, returns: [{reason: opt_out, opened_at: "2025-03-10T15:00:00+00:00", status: stopped}]}]
      expect: &ended {next_state: DONE, handoff: false, contains: [encerrado], effects: []}
    - user: "quero pagar"
      metadata: {user_id: "5581987650001"}
      calls: [*stopped]
      expect: *ended

- name: a contractor goes on once its ticket is closed
  category: tickets
  state: DONE
  key: plataforma:debt:golden
  context: {handoff_reason: document_taken}
  turns:
    - user: "continuar"
      metadata: {user_id: "5581987650001"}
      calls: [{name: tickets, returns: [{reason: document_taken, opened_at: "2026-03-10T14:00:00+00:00", status: closed}]}]
      expect: {next_state: ONBOARDING, effects: []}
