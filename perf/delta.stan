// delta+softmax with two rules that always disagree, for a normal population. Non-centred.
data {
  int people;
  int trials;
  array[people] int counts;                    // each person's choices, laid end to end below
  array[trials] int<lower=0, upper=1> first;   // whether the choice followed the first rule
  array[trials] int<lower=0, upper=1> reward;
}
parameters {
  vector[2] mu;  // logit alpha, log tau
  vector<lower=0>[2] sigma;
  matrix[people, 2] z;
}
model {
  int t = 0;
  vector[trials] log_odds;
  mu ~ normal(0, 2.5);
  sigma ~ normal(0, 1.5);
  to_vector(z) ~ std_normal();
  for (i in 1:people) {
    real alpha = inv_logit(mu[1] + sigma[1] * z[i, 1]);
    real tau = exp(mu[2] + sigma[2] * z[i, 2]);
    real q1 = 0.5;
    real q2 = 0.5;
    for (k in 1:counts[i]) {
      t += 1;
      log_odds[t] = (q1 - q2) / tau;
      q1 += alpha * ((first[t] == reward[t]) - q1);
      q2 += alpha * ((first[t] != reward[t]) - q2);
    }
  }
  first ~ bernoulli_logit(log_odds);
}
