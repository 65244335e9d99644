# Paths start at the folder that holds config/.
default_agent_id: telecom_contas
agents:
  - agent_id: telecom_contas
    name: Contas de telecom
    description: Invoices, charges and refunds of a phone company.
    prompt_policy_path: ./config/agents/telecom_contas/prompt_policy.yaml
    guardrails_config_path: ./config/agents/telecom_contas/guardrails.yaml
    judges_config_path: ./config/agents/telecom_contas/judges.yaml
  - agent_id: retail_orders
    name: Pedidos da loja
    description: Orders, deliveries and refunds of a shop.
    prompt_policy_path: ./config/agents/retail_orders/prompt_policy.yaml
    guardrails_config_path: ./config/agents/retail_orders/guardrails.yaml
    judges_config_path: ./config/agents/retail_orders/judges.yaml
  - agent_id: debt
    name: Assistente de cobrança
    description: Debtors negotiate and pay by PIX; businesses sign up and import debts.
    app: agent_gateway.debt:build
    prompt_policy_path: ./config/agents/debt/prompt_policy.yaml
    guardrails_config_path: ./config/agents/debt/guardrails.yaml
    judges_config_path: ./config/agents/debt/judges.yaml
