# The values in clinic.json, from R alone but for the matched sets. From the project's root:
#   PYTHONPATH=tests python tests/estimation/test_r_clinic.py | Rscript tests/estimation/clinic.R > tests/estimation/clinic.json
library(survival)
library(splines)
d <- read.csv(file("stdin"), na.strings = "nan")
d$id <- seq_len(nrow(d))
d$ending[d$time > 30] <- 0
d$time <- pmin(d$time, 30)
d$start <- -1
knots <- function(x) quantile(x, c(.05, .35, .65, .95), na.rm = TRUE)
age_knots <- knots(d$age)
lab_knots <- knots(d$lab)
d$absent <- is.na(d$lab)
d$lab[d$absent] <- median(d$lab, na.rm = TRUE)
exact <- coxph.control(eps = 1e-11, iter.max = 50)
logistic <- function(formula) glm(formula, binomial, d, control = list(epsilon = 1e-14))
ate <- function(e) ifelse(d$treated == 1, mean(d$treated) / e, (1 - mean(d$treated)) / (1 - e))
out <- list()

hazard <- function(rows, terms = "treated", ties = "efron") {
  formula <- as.formula(paste("Surv(start, time, ending == 1) ~", terms))
  fit <- coxph(formula, rows, weights = w, cluster = id, ties = ties, control = exact)
  c(log_ratio = coef(fit)[[1]], error = sqrt(vcov(fit)[1, 1]))
}
# The Aalen-Johansen risk by its definition, and its error by differentiating in each cluster's weight.
risks <- function(rows) {
  risk <- function(w, arm) {
    mine <- rows$treated == arm
    at_risk <- colSums(w * mine * (outer(rows$start, 1:30, "<") & outer(rows$time, 1:30, ">=")))
    rate <- function(ends) colSums(w * mine * ends * outer(rows$time, 1:30, "==")) / at_risk
    sum(c(1, cumprod(1 - rate(rows$ending > 0)))[1:30] * rate(rows$ending == 1))
  }
  slope <- function(id, arm) {
    nudge <- 1e-4 * (rows$id == id)
    if (!any(nudge > 0 & rows$treated == arm)) return(0)
    (risk(rows$w * (1 + nudge), arm) - risk(rows$w * (1 - nudge), arm)) / 2e-4
  }
  slopes <- sapply(unique(rows$id), function(id) slope(id, 1) - slope(id, 0))
  c(risk = risk(rows$w, 1), difference = risk(rows$w, 1) - risk(rows$w, 0), difference_error = sqrt(sum(slopes^2)))
}

curved <- function(x, k) ns(x, knots = k[2:3], Boundary.knots = k[c(1, 4)])
d$w <- ate(fitted(logistic(treated ~ curved(age, age_knots) + curved(lab, lab_knots) + absent + frail)))
out$splines <- c(hazard(d), risks(d))

score <- fitted(logistic(treated ~ age + lab + absent + frail))
kept <- score >= 0.2 & score <= 0.6
rows <- transform(d, w = ifelse(treated == 1, 1, score / (1 - score)))[kept, ]
rows$w <- pmin(pmax(rows$w, quantile(rows$w, 0.1)), quantile(rows$w, 0.9))
out$trimmed <- c(hazard(rows), risks(rows))

d$stratum <- cut(score, c(0, quantile(score, 1:4 / 5, type = 1), 1))
out$strata <- c(hazard(transform(d, w = 1), "treated + strata(stratum)"), risks(transform(d, w = ate(ave(treated, stratum)))))

rows <- transform(d, w = matched_weight, id = matched_set)[d$matched_weight > 0, ]
out$matching <- c(hazard(rows), risks(rows))

fit <- coxph(Surv(time, ending == 1) ~ treated + age + lab + absent + frail, d, robust = TRUE, control = exact)
standardised <- function(arm) 1 - mean(summary(survfit(fit, transform(d, treated = arm)), times = 30)$surv)
out$regression <- c(
  log_ratio = coef(fit)[[1]], error = sqrt(vcov(fit)[1, 1]),
  risk = standardised(1), difference = standardised(1) - standardised(0)
)

sandwich <- function(fit, w) {
  x <- model.matrix(fit)
  bread <- solve(crossprod(x, x * w * fitted(fit) * (1 - fitted(fit))))
  c(log_ratio = coef(fit)[[2]], error = sqrt((bread %*% crossprod(x * w * (fit$y - fitted(fit))) %*% bread)[2, 2]))
}
fit <- logistic(ending == 1 ~ treated + age + lab + absent + frail)
standardised <- function(arm) mean(predict(fit, transform(d, treated = arm), type = "response"))
out$logistic_regression <- c(sandwich(fit, 1), risk = standardised(1), difference = standardised(1) - standardised(0))
d$w <- ate(score)
out$logistic_weighting <- sandwich(glm(ending == 1 ~ treated, quasibinomial, d, w, control = list(epsilon = 1e-14)), d$w)

d$left <- !is.na(d$deviation) & d$deviation < d$time
d$ending[d$left] <- 0
d$time[d$left] <- d$deviation[d$left]
rows <- do.call(rbind, lapply(split(d, d$treated), function(arm) {
  arm$until <- arm$time - 0.5 * !arm$left
  given <- coxph(Surv(until, left) ~ age + lab + absent + frail, arm, control = exact, model = TRUE)
  given <- survfit(given, arm)
  overall <- survfit(Surv(until, left) ~ 1, arm, ctype = 2)
  do.call(rbind, lapply(seq_len(nrow(arm)), function(i) {
    days <- seq_len(arm$time[i])
    before <- function(fit, hazard) c(0, hazard)[findInterval(days - 0.25, fit$time) + 1]
    transform(
      arm[rep(i, length(days)), ],
      start = days - 1, time = days, ending = ending * (days == time),
      w = w * exp(before(given, given$cumhaz[, i]) - before(overall, overall$cumhaz))
    )
  }))
}))
out$per_protocol <- c(hazard(rows), risks(rows))
out$per_protocol_breslow <- hazard(rows, ties = "breslow")

line <- function(name) sprintf(' "%s": {%s}', name, paste(sprintf('"%s": %.10f', names(out[[name]]), out[[name]]), collapse = ", "))
cat("{", paste(sapply(names(out), line), collapse = ",\n"), "}", sep = "\n")
