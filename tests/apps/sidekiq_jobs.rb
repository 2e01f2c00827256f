# frozen_string_literal: true

# The job that Sidekiq's worker runs, on the server at REDIS_URL.
require 'sidekiq'

Sidekiq.options[:poll_interval_average] = 0.2

# Fails that many times, and then notes its tries and the time.
class Attempt
  include Sidekiq::Worker
  sidekiq_retry_in { 1 }

  def perform(name, failures)
    Sidekiq.redis do |redis|
      tries = redis.incr("tries:#{name}")
      raise 'not yet' if tries <= failures

      redis.rpush("done:#{name}", "#{tries} #{Time.now.to_f}")
    end
  end
end
