model_list:
  - model_name: gpt-4o-mini
    litellm_params:
      model: openai/gpt-4o-mini
      api_base: os.environ/BENCH_UPSTREAM
      api_key: sk-made-up
general_settings:
  master_key: sk-made-up
guardrails:
  - guardrail_name: jailbreak
    litellm_params:
      guardrail: litellm_content_filter
      mode: pre_call
      default_on: true
      categories:
        - category: prompt_injection_jailbreak
          enabled: true
          action: BLOCK
          severity_threshold: medium
